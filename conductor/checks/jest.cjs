// Jest and Vitest take a reporter only from their arguments. Loaded through NODE_OPTIONS, this adds those
// arguments wherever the runner is started, also behind `npm test` or `make test`.
const path = require("path");

const report = path.join(__dirname, `${process.pid}.json`);
const [, program = "", ...given] = process.argv;
const asking = new Map([
  ["jest", ["--json", `--outputFile=${report}`]],
  ["vitest", ["--reporter=default", "--reporter=json", `--outputFile=${report}`]],
]).get(path.parse(program).name);

// The variable stops this hook from changing the runner's workers, or a runner that a test starts.
if (asking && !process.env.CONDUCT_RUNNER_ASKED) {
  process.env.CONDUCT_RUNNER_ASKED = "1";
  if (!given.some((word) => /^(--json|--output-?file|--reporter(=|$)|bench$)/i.test(word))) {
    // If the report is still empty afterwards, the runner ended before it had any result.
    require("fs").writeFileSync(report, "");
    process.argv.splice(given.includes("--") ? process.argv.indexOf("--") : process.argv.length, 0, ...asking);
  }
}

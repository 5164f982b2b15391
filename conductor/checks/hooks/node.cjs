// @ts-check
// Loaded through NODE_OPTIONS, this makes Jest, Vitest and Mocha write a report into this folder, wherever the runner is
// started, also behind `npm test` or `make test`. A report that stays empty shows that the runner ended before any result.
const { EventEmitter } = require("events");
const { writeFileSync } = require("fs");
const path = require("path");

const [, program = "", ...given] = process.argv;
const report = path.join(__dirname, `${process.pid}`);

/**
 * Jest and Vitest take a reporter only from their arguments.
 * @param {string[]} flags
 * @returns {void}
 */
function addArguments(...flags) {
  if (given.some((word) => /^(--json|--output-?file|--reporter(=|$)|bench$)/i.test(word))) return;
  writeFileSync(`${report}.json`, "");
  const end = given.includes("--") ? process.argv.indexOf("--") : process.argv.length;
  process.argv.splice(end, 0, ...flags, `--outputFile=${report}.json`);
}

/**
 * Mocha has room for one reporter, so this listens to its runner instead.
 * @param {EventEmitter & {total?: number}} runner
 * @returns {void}
 */
function recordMocha(runner) {
  /** @type {{name: string, status: string, file?: string, message?: string}[]} */
  const tests = [];
  for (const [event, status] of [["pass", "passed"], ["fail", "failed"], ["pending", "skipped"]]) {
    runner.on(event, (test, error) => {
      const name = [test.file, test.fullTitle()].filter(Boolean).join(" > ");
      tests.push({ name, status, file: test.file, message: error && `${error.message}` });
    });
  }
  /** @type {(results: object[]) => void} */
  const save = (results) => writeFileSync(`${report}.tests`, JSON.stringify(results));
  // This stays in the report if a test ends the process.
  save([{ name: "mocha", status: "failed", message: "the process ended before the tests did" }]);
  runner.on("end", () => {
    // Mocha has counted its tests before `.only` takes some out, and it says nothing about those.
    if (tests.length < (runner.total ?? 0) && !tests.some(({ status }) => status === "failed")) {
      tests.push({ name: "the tests that .only leaves out", status: "skipped" });
    }
    save(tests);
  });
}

/**
 * The runner is recognised by its first event, because its module cannot be loaded from here in every version.
 * @returns {void}
 */
function awaitMocha() {
  writeFileSync(`${report}.tests`, "");
  const emit = EventEmitter.prototype.emit;
  /** @type {(this: EventEmitter, event: string | symbol, ...args: unknown[]) => boolean} */
  EventEmitter.prototype.emit = function (event, ...args) {
    if (event === "start" && "suite" in this && "failures" in this) {
      EventEmitter.prototype.emit = emit;
      process.env.CONDUCT_RUNNER_ASKED = "1";
      recordMocha(this);
    }
    return emit.call(this, event, ...args);
  };
}

// The variable stops this hook from changing the runner's workers, or a runner that a test starts.
if (!process.env.CONDUCT_RUNNER_ASKED) {
  const name = path.parse(program).name;
  if (name === "jest" || name === "vitest") {
    process.env.CONDUCT_RUNNER_ASKED = "1";
    addArguments(...(name === "jest" ? ["--json"] : ["--reporter=default", "--reporter=json"]));
  } else if (/^_?mocha$/.test(name) || /\/mocha\/lib\/cli\//.test(program)) {
    awaitMocha();
  }
}

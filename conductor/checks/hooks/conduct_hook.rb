# Loaded through RUBYOPT, this makes RSpec and Minitest write a report into this folder, wherever they are started.
module ConductHook
  REPORT = File.join(__dir__, "#{Process.pid}.tests")
  TESTS = [] #: Array[Hash[Symbol, String?]]

  # The variable stops this hook from recording a runner that a test starts. A report that stays empty shows that the
  # runner ended before it had a result.
  #: () -> void
  def self.start
    ENV["CONDUCT_RUNNER_ASKED"] = "1"
    File.write(REPORT, "")
  end

  #: (String, String, String?, untyped) -> void
  def self.add(name, status, file, error)
    message = error && "#{error.class}: #{error.message}".dup.force_encoding("UTF-8").scrub
    TESTS << { name: name.dup.force_encoding("UTF-8").scrub, status: status, file: file && File.expand_path(file), message: message }
  end

  # JSON is loaded last, so that Bundler has chosen its version.
  #: () -> void
  def self.save
    require "json"
    File.write(REPORT, JSON.generate(TESTS))
  end

  module RSpecReporter
    STATUSES = { example_passed: "passed", example_failed: "failed", example_pending: "skipped" } #: Hash[Symbol, String]

    #: (Symbol, untyped) -> untyped
    def notify(event, notification)
      ConductHook.start if event == :start
      ConductHook.save if event == :close
      if (status = STATUSES[event])
        example = notification.example
        ConductHook.add(example.full_description, status, example.metadata[:rerun_file_path], example.exception)
      end
      super
    end

    #: (Exception, String) -> untyped
    def notify_non_example_exception(error, context)
      ConductHook.add(context.lines.first.strip, context.include?("loading") ? "does-not-compile" : "failed", nil, error)
      super
    end
  end

  module MinitestReporter
    #: () -> untyped
    def start
      ConductHook.start
      super
    end

    #: (untyped) -> untyped
    def record(result)
      status = result.passed? ? "passed" : "failed"
      status = "skipped" if result.skipped?
      ConductHook.add("#{result.klass}##{result.name}", status, result.source_location.first, result.failure)
      super
    end

    #: () -> untyped
    def report
      ConductHook.save
      super
    end
  end

  REPORTERS = { "RSpec::Core::Reporter" => RSpecReporter, "Minitest::CompositeReporter" => MinitestReporter } #: Hash[String, Module]
  NAME = Module.instance_method(:name) #: UnboundMethod

  # Waiting for a reporter's class to be defined leaves it to the project which gems are loaded, and when.
  unless ENV["CONDUCT_RUNNER_ASKED"]
    TracePoint.trace(:end) do |event|
      hook = REPORTERS[NAME.bind(event.self).call]
      event.self.prepend(hook) if hook
    end
  end
end

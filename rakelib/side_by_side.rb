# frozen_string_literal: true

require "etc"
require "open3"
require_relative "toolbox"

# Runs rake tasks in processes of their own, as many at a time as there are cores.
module SideBySide
  module_function

  # Each job is the names of tasks that run in turn. All jobs run, whichever fail.
  def run(*jobs)
    waiting = Queue.new(jobs).close
    failed = []
    Array.new(Etc.nprocessors) do
      Thread.new do
        while (job = waiting.pop)
          job.split.each { |task| failed << task unless passes?(task) }
        end
      end
    end.each(&:join)
    abort "Failed: #{failed.join(", ")}" if failed.any?
  end

  def passes?(task)
    start = Time.now
    output, status = Open3.capture2e(*Toolbox.tool("rake", "rake"), task, chdir: Toolbox::ROOT)
    $stdout.write("== #{task} #{status.success? ? "passed" : "FAILED"} in #{(Time.now - start).round} s\n", output,
                  "\n")
    $stdout.flush
    status.success?
  end
end

# frozen_string_literal: true

# A helper process. It forks the worker and stays behind, clear of any driver, to report the
# worker's end, and to kill it when the parent asks or dies.

require_relative "../binding"
require_relative "../machinery"

module OpenCL
  module Isolation
    require_relative "performance"
    require_relative "worker"

    parent = Integer(ARGV[0])
    idle_seconds = Float(ARGV[1])
    Process.setproctitle("opencl_rb helper of #{parent}")
    Process.setrlimit(:CORE, 0)
    replies, fate, lifeline = [Channel::REPLIES, Channel::FATE, Channel::LIFELINE].map { |fd| IO.for_fd(fd).binmode }
    [replies, fate, lifeline].each { |io| io.close_on_exec = true }
    [replies, fate].each { |io| io.sync = true }

    # A pipe inherited by chance would stay open for whoever waits on its other end.
    Native.close_inherited(Channel::LIFELINE + 1)

    worker = fork do
      lifeline.close
      Native.crash_quietly
      Worker.new($stdin.dup.binmode, replies).serve(idle_seconds)
      Channel.write(fate, { retired: true })
      exit!(0)
    end
    [replies, $stdin].each(&:close)

    Thread.new do
      Process.kill(0, parent) until lifeline.wait_readable(0.5)
    rescue SystemCallError
      nil
    ensure
      # The whole group, with whatever the compiler has started.
      Process.kill(:KILL, 0)
    end

    status = Process.wait2(worker).last
    Channel.write(fate, { signal: status.termsig, status: status.exitstatus })
    Process.kill(:KILL, 0)
  end
end

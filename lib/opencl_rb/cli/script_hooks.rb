# frozen_string_literal: true

# Loaded ahead of a script that `opencl_rb check` or `opencl_rb debug` runs.

require "English"
require_relative "../../opencl_rb"

# A launch that nothing waits for must still run, to be checked or stopped in.
module OpenCL
  queues = []
  CommandQueue.prepend(Module.new do
    define_method(:initialize) { |*arguments| super(*arguments).tap { queues << self } }
  end)
  Context.prepend(Module.new do
    define_method(:release) do
      queues.each { |queue| queue.finish if queue.context.equal?(self) && !queue.released? }
      super()
    end
  end)
  owner = Process.pid
  at_exit { queues.reject(&:released?).each(&:finish) if Process.pid == owner && !$ERROR_INFO.is_a?(SignalException) }
end

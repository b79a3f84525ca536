# frozen_string_literal: true

module OpenCL
  # The base of all that the gem raises, apart from Ruby's own errors for misuse.
  class Error < StandardError; end

  # There is nothing to run on. The message gives the cause and the fix.
  class UnavailableError < Error; end

  # No usable OpenCL library was found.
  class LoaderError < UnavailableError; end

  # The OpenCL library found no driver.
  class NoPlatformError < UnavailableError; end

  # No device is of the kind asked for.
  class NoDeviceError < UnavailableError; end

  # A build failed.
  class BuildError < Error
    # @return [String] the compiler's whole log, in UTF-8
    attr_reader :log
    # @return [Array<Diagnostic>] the log's messages, at the user's own files and lines
    attr_reader :diagnostics

    def initialize(message = nil, log: "", diagnostics: [])
      super(message)
      @log = log
      @diagnostics = diagnostics
    end
  end

  # A block holds something that no kernel can. The message shows the line, and what to write in its place.
  class CompileError < BuildError
    # @return [String, nil]
    def file = diagnostics.first&.file

    # @return [Integer, nil]
    def line = diagnostics.first&.line
  end

  # The driver's compiler died, in a helper process.
  class CompilerCrashError < BuildError
    # @return [String, nil] such as "SIGSEGV"; nil if it exited
    attr_reader :signal

    def initialize(message = nil, signal: nil, **details)
      super(message, **details)
      @signal = signal
    end
  end

  # A binary or dump is damaged, or was made for another device.
  class InvalidBinaryError < Error; end

  # A file of arrays is damaged, truncated, or holds what no array can.
  class FileFormatError < Error; end

  # A matrix cannot be factored as asked.
  class LinalgError < Error; end

  # A matrix has no inverse, to the precision of its type.
  class SingularMatrixError < LinalgError; end

  # A kernel went outside its memory. The access was not made, and the context goes on working.
  class BoundsError < Error
    # @return [String] the kernel's name
    attr_reader :kernel
    # @return [String] the name of the parameter or array that the pointer came from
    attr_reader :argument
    # @return [Integer] in that memory's elements, as the kernel declares them
    attr_reader :index, :size
    # @return [Integer, Array<Integer>] the global id of the lowest work-item that strayed
    attr_reader :work_item
    # @return [String]
    attr_reader :file
    # @return [Integer]
    attr_reader :line

    def initialize(message = nil, kernel: nil, argument: nil, index: nil, size: nil, work_item: nil, file: nil,
                   line: nil)
      super(message)
      @kernel = kernel
      @argument = argument
      @index = index
      @size = size
      @work_item = work_item
      @file = file
      @line = line
    end
  end

  # An isolated launch died.
  class KernelCrashError < Error
    # @return [String, nil] such as "SIGSEGV"; nil if the driver reported the fault
    attr_reader :signal

    def initialize(message = nil, signal: nil)
      super(message)
      @signal = signal
    end
  end

  # The driver returned an error status.
  class DriverError < Error
    # @return [Integer] such as -5
    attr_reader :code
    # @return [Symbol] such as +:CL_OUT_OF_RESOURCES+
    attr_reader :status
    # @return [String] the OpenCL function that failed
    attr_reader :function

    def initialize(message = nil, code: nil, status: nil, function: nil)
      super(message)
      @code = code
      @status = status
      @function = function
    end
  end

  # Memory ran out, even after a collection.
  class AllocationError < DriverError; end

  # An object was used after its release.
  class ReleasedError < Error; end

  # OpenCL was used in a child forked after the parent's first use.
  class ForkError < Error; end

  # The device lacks a feature.
  class UnsupportedError < Error; end

  # A +timeout:+ ran out.
  class TimeoutError < Error; end
end

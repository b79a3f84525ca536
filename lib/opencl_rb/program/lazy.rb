# frozen_string_literal: true

module OpenCL
  # A program that is built at its first use, in whichever process that is.
  class LazyProgram < Program
    Factory.offer(method(:new))

    # Stands where a handle would, so that a frozen program can still be built and released.
    class Slot
      attr_reader :program, :is_released

      def initialize
        @lock = Mutex.new
        @program = nil
        @is_released = false
      end

      # It is built again once its context has been released.
      def fetch(&build)
        ensure_live
        live || Aside.run { @lock.synchronize { live || (@program = build.call) } }
      end

      def ensure_live = (raise ReleasedError, "the program has been released" if @is_released)

      def share = ensure_live || Slot.new

      def release
        @is_released = true
        @program&.release
      end

      private

      def live = @program&.then { |program| program unless program.released? }
    end

    # @yieldreturn [Program]
    def initialize(title, &build) # rubocop:disable Lint/MissingSuper -- it has no build yet
      @title = title
      @make = build
      @native = Slot.new
      @kernels = {}
    end

    %i[[] binaries context diagnostics dump kernel_names kernels log raw_handle source struct].each do |name|
      class_eval "def #{name}(...) = built.#{name}(...)", __FILE__, __LINE__ # def log(...) = built.log(...)
    end

    def ==(other) = equal?(other)

    def hash = object_id.hash

    def inspect = @native.program&.inspect || "#<#{Program} #{released? ? "released" : "#{@title}, not built yet"}>"

    private

    def built = @native.fetch(&@make)
  end
  private_constant :LazyProgram
end

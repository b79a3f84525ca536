# frozen_string_literal: true

module OpenCL
  # An OpenCL object that is released exactly once: by {#release}, at a block's end or by the GC.
  # Commands that use it keep it alive until they end. Unless a class copies its contents, +dup+ and +clone+
  # give a second reference to the same object, which is released by itself.
  class Resource
    include Wrapper

    # @return [Context]
    attr_reader :context

    def initialize(context, native)
      @context = context
      @native = native
    end

    # Twice is harmless.
    # @return [nil]
    def release = @native.release

    def released? = @native.is_released

    # @return [Integer] the driver's own handle, for Fiddle or FFI. It is lent, not retained.
    def raw_handle
      @native.ensure_live
      super
    end

    # Never raises, and never waits for long.
    def inspect
      "#<#{[self.class, released? ? "released" : summary].compact.join(" ")}>"
    rescue Error => e
      "#<#{self.class} #{e.is_a?(ForkError) ? "of the parent process" : "unusable"}>"
    end

    private

    def initialize_copy(original)
      super
      @native = @native.share
    end

    def summary = nil

    # A released object's address may have gone to a new one.
    def same_handle?(other) = @native.identity == other.identity || (super && !released? && !other.is_released)
  end
end

# frozen_string_literal: true

module OpenCL
  # An OpenCL object that is released exactly once: by {#release}, at a block's end or by the GC.
  # Commands that use it keep it alive until they end.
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

    def summary = nil

    # A released object's address may have gone to a new one.
    def same_handle?(other) = @native.identity == other.identity || (super && !released? && !other.is_released)
  end

  # The block form of every method that makes a {Resource}.
  module Scope
    def self.around(resource)
      return resource unless block_given?

      begin
        yield resource
      ensure
        resource.release
      end
    end

    # Releases +resource+ unless the block, which sets it up, runs to its end.
    def self.prepare(resource)
      yield resource
      ready = resource
    ensure
      resource.release unless ready
    end
  end
  private_constant :Scope
end

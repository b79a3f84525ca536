# frozen_string_literal: true

module OpenCL
  # A range of a buffer as it was when {Buffer#snapshot} was called.
  class Snapshot
    using Internals
    private_class_method :new

    def initialize(source, native, offset)
      @native = native
      @place = [source, offset].freeze
      @moved = false
    end

    # Whether a write to the buffer has moved the contents to a copy.
    def copied? = @native.is_copied

    # Where the contents are now. Read them there; do not write.
    # @return [Array(Buffer, Integer)] a buffer, and the offset of the range in it
    def place
      return @place if @moved || !copied?

      source = @place.first
      element = ElementType.for(source.type)
      copy, offset = @native.copy(element.native)
      @place = [Buffer.wrap(source.context, copy, element, :read_write, (:coarse if source.svm?)),
                offset / element.bytesize].freeze
      @moved = true
      @place
    end

    def inspect = "#<#{self.class} #{copied? ? "copied" : "shared"}>"
  end
end

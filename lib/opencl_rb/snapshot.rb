# frozen_string_literal: true

module OpenCL
  # A range of a buffer as it was when {Buffer#snapshot} was called.
  class Snapshot
    private_class_method :new
    Factory.offer(method(:new))

    def initialize(source, native, offset)
      @native = native
      @original = [source, offset].freeze
      # Empty until the copy is asked for. Freezing the snapshot leaves it open.
      @moved = []
    end

    # Whether a write to the buffer has moved the contents to a copy.
    def copied? = @native.is_copied

    # Where the contents are now. Read them there; do not write.
    # @return [Array(Buffer, Integer)] a buffer, and the offset of the range in it
    def place = copied? ? @moved.first || @moved.push(place_of_copy).first : @original

    def inspect = "#<#{self.class} #{copied? ? "copied" : "shared"}>"

    private

    def place_of_copy
      source = @original.first
      element = ElementType.for(source.type)
      copy, offset = @native.copy(element)
      [Factory.make(Buffer, source.context, copy, element, :read_write, (:coarse if source.svm?)),
       offset / element.bytesize].freeze
    end
  end
end

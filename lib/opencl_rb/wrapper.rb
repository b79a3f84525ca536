# frozen_string_literal: true

module OpenCL
  # An object that stands for a native handle. The extension takes it wherever it would take that handle.
  module Wrapper
    def self.included(wrapper)
      wrapper.private_class_method(:new) if wrapper.is_a?(Class)
    end

    # Objects for one handle are equal.
    def ==(other) = other.is_a?(Wrapper) && @native.instance_of?(other.native.class) && same_handle?(other.native)

    def eql?(other) = self == other

    def hash = @native.address.hash

    def to_s = inspect

    # @return [Integer] the driver's own handle, for Fiddle or FFI. It is lent, not retained.
    def raw_handle = @native.address

    protected

    attr_reader :native

    private

    def same_handle?(other) = @native.address == other.address

    def marshal_dump = raise(TypeError, "#{self.class} belongs to this process and cannot be marshalled")
  end

  # Makes a reader for each of the driver's queries. The answers never change, so they are kept.
  module Queries
    def self.define(owner, table)
      table.each_with_index do |(name, is_boolean), query|
        owner.define_method(name) { @answers.fetch(name) { @answers[name] = @native.answer(query) } }
        owner.alias_method(:"#{name}?", name) if is_boolean
      end
    end
  end
  private_constant :Wrapper, :Queries
end

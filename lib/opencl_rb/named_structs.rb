# frozen_string_literal: true

module OpenCL
  # The latest struct of each name, for a plain Hash passed to a kernel.
  module NamedStructs
    @latest = {}

    def self.add(type) = @latest[type.name] = type

    def self.[](name) = @latest[name.to_s]
  end
  private_constant :NamedStructs
end

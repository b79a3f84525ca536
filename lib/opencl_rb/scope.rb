# frozen_string_literal: true

module OpenCL
  # The block form of every method that makes a {Resource}.
  module Scope
    def self.around(resource)
      return resource unless block_given?

      # An interrupt can keep this ensure from running, but not the extension's.
      Native.releasing(resource) do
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

# frozen_string_literal: true

# Loaded ahead of a script that `opencl_rb check` runs.

require_relative "../../opencl_rb"

module OpenCL
  # Lets the extension take over the large launches of a kernel that races, which the simulator would never finish.
  module RaceScreen
    def call(*arguments, **keywords) = (super unless screened?(arguments, keywords))

    def enqueue(*arguments, **keywords)
      screened?(arguments, keywords) ? Route.queue_for(context, keywords[:queue]).marker : super
    end

    private

    # Whether it has run, without the detector.
    def screened?(arguments, keywords)
      return false if OpenCL.recording? || !keywords[:global]
      return false if (keywords.keys - %i[global local offset queue after checked timeout]).any?

      route = Route.for(context, *keywords.values_at(:queue, :after))
      @native.screen(route, arguments, keywords.values_at(:global, :local, :offset))
    end
  end
  private_constant :RaceScreen

  Kernel.prepend(RaceScreen)
end

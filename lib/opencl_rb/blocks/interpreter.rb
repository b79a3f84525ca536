# frozen_string_literal: true

%w[numbers lanes elements fields pixels work_item stage launch].each { |part| require_relative "interpreter/#{part}" }

module OpenCL
  module Blocks
    # Runs blocks in Ruby itself. Memory is copied to the host, and what was written is copied back.
    module Interpreter
      class << self
        def launch(definition, name, arguments, range, queue, after)
          Recorder.refuse_if_recording
          OpenCL.wait(Route.events(after))
          Launch.new(name, range, queue).run(definition, arguments)
          nil
        end

        def call(definition, arguments)
          (WorkItem.current&.launch&.stage_for(definition) || Stage.for(definition)).perform(*arguments)
        end
      end
    end
  end
end

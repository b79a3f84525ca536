# frozen_string_literal: true

module OpenCL
  module Isolation
    # Answers the parent's requests, inside a helper process.
    class Worker
      using Internals

      def initialize(requests, replies)
        @requests = requests
        @replies = replies
        @contexts = {}
      end

      def serve(idle_seconds)
        Channel.write(@replies, { ready: true })
        # The first request is on its way, however short the idle time.
        patience = nil
        while @requests.wait_readable(patience) && (message = Channel.read(@requests))
          Channel.write(@replies, answer(*message))
          patience = idle_seconds
        end
      end

      private

      def answer(operation, request)
        send(operation, **request)
      rescue StandardError => e
        { error: e.message }
      ensure
        Native.flush_c_output
      end

      def look(library:)
        platforms = Loader.adopt(library).map { |platform| [platform.name, Loader.devices_of(platform).map(&:name)] }
        mapped = File.foreach("/proc/self/maps").lazy.filter_map { |line| line.scrub[%r{/.*/libOpenCL\.so[^/\n]*$}] }
        { platforms:, path: mapped.first }
      end

      # Counts its platforms without a loader, then lists its devices through one where it can.
      def try_driver(library:)
        count = Native.count_driver_platforms(library)
        { platforms: count.zero? ? [] : devices_through_loader(library) || [["a platform", ["devices not listed"]]] }
      end

      def devices_through_loader(library)
        require "tmpdir"
        Dir.mktmpdir("opencl_rb") do |folder|
          File.write(File.join(folder, "only.icd"), "#{library}\n")
          ENV.update("OCL_ICD_VENDORS" => "#{folder}/", "OCL_ICD_FILENAMES" => nil)
          look(library: Loader::DEFAULT)[:platforms].then { |platforms| platforms if platforms.any? }
        end
      rescue LoaderError, SystemCallError
        nil
      end

      def build(library:, devices:, recipe:, binaries:)
        recipe = Recipe.from_data(recipe)
        compiler = Compiler.new(context_for(library, devices))
        Scope.around(compiler.run(recipe)) do |program|
          # PoCL 3.1 generates code only at a launch, or for its binaries, and recursion crashes it there.
          program.binaries if recipe.executable? && Recursion.suspected?(recipe)
          { report: compiler.report(program, recipe, binaries:) }
        end
      rescue Compiler::Failure => e
        { failure: [e.status, e.log] }
      end

      def launch(library:, devices:, recipe:, **launch)
        context = context_for(library, devices)
        Launch::Performance.new(context, Compiler.new(context).run(Recipe.from_data(recipe))).run(**launch)
      end

      def context_for(library, places)
        Loader.adopt(library) unless Loader.library
        @contexts[places] ||= Context.new(places.map { |place| find_device(*place) })
      end

      def find_device(platform_name, index, name)
        namesakes = OpenCL.platforms.select { |platform| platform.name == platform_name }
        found = namesakes.map { |platform| Loader.devices_of(platform)[index] }
        found.find { |device| device&.name == name } or raise Error, "it does not see #{name}; pass isolate: false"
      end
    end
  end
end

# frozen_string_literal: true

module OpenCL
  module Isolation
    # Answers the parent's requests, inside a helper process.
    class Worker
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
          Channel.write(@replies, reply_to(*message))
          patience = idle_seconds
        end
      end

      # Each of the methods from here to +private+ is an operation.

      def look(library:)
        platforms = Loader.adopt(library).map { |platform| [platform.name, Loader.devices_of(platform).map(&:name)] }
        { platforms:, has_device: Loader.any_device?,
          path: Native::Libraries.loaded(Native::Libraries::UNVERSIONED_LOADER) }
      end

      # Counts its platforms without a loader, then lists its devices through one where it can.
      def try_driver(library:)
        count = Native.count_driver_platforms(library)
        { platforms: count.zero? ? [] : devices_through_loader(library) || [["a platform", ["devices not listed"]]] }
      end

      def build(library:, devices:, recipe:, binaries:)
        recipe = Recipe.from_data(recipe)
        compiler = Compiler.new(context_for(library, devices))
        Scope.around(compiler.run(recipe)) do |program|
          # PoCL 3.1 generates code only at a launch, or for its binaries, and recursion crashes it there.
          program.binaries if recipe.executable? && Recursion.suspected?(recipe)
          { report: compiler.report(program, recipe, binaries:) }
        end
      end

      def launch(library:, devices:, recipe:, **launch)
        context = context_for(library, devices)
        recipe = Recipe.from_data(recipe)
        compiler = Compiler.new(context).tap { |it| it.open_device_queues(recipe) }
        Launch::Performance.new(context, compiler.run(recipe)).run(**launch)
      end

      def answer(library:, devices:, recipe:, name:)
        context = context_for(library, devices)
        Scope.around(Compiler.new(context).run(Recipe.from_data(recipe))) do |program|
          { answer: Probe.run(context, program, name, 2).first }
        end
      end

      # With +driver+, the loader sees only that.
      def run_any_kernel(library:, devices:, driver: nil)
        with_only(driver) { Loader.adopt(library) } if driver
        number = Random.urandom(4).unpack1("L")
        code = "__kernel void trial(__global ulong *out) { out[0] = #{number}UL; }"
        reply = answer(library:, devices:, recipe: Recipe.new(kind: "source", code:, options: []).to_data,
                       name: "trial")
        reply[:answer] == number ? reply : raise(Error, "a kernel gave #{reply[:answer]} in place of #{number}")
      end

      private

      def reply_to(operation, request)
        public_send(operation, **request)
      rescue Compiler::Failure => e
        { failure: [e.status, e.log] }
      rescue StandardError => e
        { error: e.message }
      ensure
        Native.flush_c_output
      end

      def devices_through_loader(driver)
        with_only(driver) { look(library: Loader::DEFAULT)[:platforms] }.then { |found| found if found.any? }
      rescue LoaderError, SystemCallError
        nil
      end

      def with_only(driver)
        require "tmpdir"
        Dir.mktmpdir("opencl_rb") do |folder|
          File.write(File.join(folder, "only.icd"), "#{driver}\n")
          ENV.update("OCL_ICD_VENDORS" => "#{folder}/", "OCL_ICD_FILENAMES" => nil)
          yield
        end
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

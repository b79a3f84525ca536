# frozen_string_literal: true

module OpenCL
  class Doctor
    # Every OpenCL loader on this machine: which is in use, and what each sees.
    class Loaders
      LOADER_VARIABLES = %w[OCL_ICD_VENDORS OCL_ICD_FILENAMES OPENCL_VENDOR_PATH].freeze
      WATCHED = /\A(OCL_ICD_|OPENCL_(VENDOR_PATH|LAYERS|RB_LIBRARY|RB_DEVICE)\z|LD_(PRELOAD|LIBRARY_PATH)\z)/
      UNEXAMINED = Isolation::Sight.new(error: "no helper process could be started to try it")

      Entry = Struct.new(:path, :defect, :sight) do
        # A loader holds the name of each variable that it reads.
        def obeys?(variable) = contents.include?("#{variable}\0")

        def family
          return "ocl-icd" if obeys?("OCL_ICD_PLATFORM_SORT")

          obeys?("OCL_ICD_FILENAMES") ? "Khronos" : "unknown make"
        end

        def devices = sight&.platforms.to_a.flat_map(&:last)

        def contents = @contents ||= defect ? "" : File.binread(path, 16 << 20)
      end

      attr_reader :entries, :first_sight

      def initialize
        @named = Native::Libraries.preloaded_runtime || Settings.library
        paths = [*(Source.absolute(@named) if @named&.include?("/") && (File.exist?(@named) || File.symlink?(@named))),
                 *Loader::Libraries.loaders]
        @first_sight = Isolation.look(@named || Loader::DEFAULT) || UNEXAMINED
        paths = [*paths, *first_sight.path].uniq { |path| Loader::Libraries.real(path) }
        @entries = Doctor.in_parallel(paths) do |path|
          defect = Loader::Libraries.defect(path)
          Entry.new(path, defect, (Isolation.look(path) || UNEXAMINED unless defect))
        end
      end

      # The one that the dynamic linker, or OPENCL_RB_LIBRARY, gives.
      def first
        wanted = first_sight.path || (Loader::Libraries.real(Source.absolute(@named)) if @named)
        return entries.find { |entry| Loader::Libraries.real(entry.path) == wanted } if wanted

        entries.find { |entry| entry.sight&.crash } if first_sight.crash
      end

      def in_use = (entries.find { |entry| entry.sight&.usable? } unless first_sight.usable? || @named) || first

      def sees_device? = !in_use.nil? && in_use.devices.any?

      def role(entry)
        return "unusable" if entry.defect
        return "in use" if entry.equal?(in_use)

        entry.equal?(first) ? "found first, passed over" : "shadowed"
      end

      # @return [Array<Array>] each set variable's name, value, and whether the loader in use obeys it
      def variables
        ENV.select { |name, _| name.b.match?(WATCHED) }.sort.map do |name, value|
          [name, Text.utf8(value), name.start_with?("LD_", "OPENCL_RB_") || in_use&.obeys?(name)]
        end
      end

      def findings = [*missing, *defective, *ignored_variables, *disagreements, *preloaded]

      private

      def best = entries.max_by { |entry| entry.devices.size }

      def missing
        return [] unless first_sight.error

        if @named
          return [Finding.new("OPENCL_RB_LIBRARY=#{@named} cannot be loaded: #{first_sight.error}",
                              "unset OPENCL_RB_LIBRARY")]
        end
        return [] if entries.any? { |entry| entry.sight&.platforms } && entries.any?(&:defect)

        [Finding.new("no OpenCL loader (#{Loader::DEFAULT}) can be loaded: #{first_sight.error}",
                     *(sees_device? ? [Remedies.use_loader(best.path)] : Remedies.install_loader))]
      end

      def defective
        entries.select(&:defect).filter_map do |entry|
          folder = File.dirname(entry.path)
          on_path = ->(item) { !item.empty? && Source.absolute(item) == folder }
          problem = "#{entry.path} is #{entry.defect.text}"
          if ENV.fetch("LD_LIBRARY_PATH", "").split(":").any?(&on_path)
            next Finding.new(problem, Remedies.drop("LD_LIBRARY_PATH", &on_path))
          end
          # A second architecture's copy, in its own folder, is in nobody's way.
          next if entry.defect.foreign && sees_device?

          Finding.new(problem, Remedies.install_loader.first,
                      sees_device? ? Remedies.use_loader(best.path) : Remedies.install_loader.last)
        end
      end

      def ignored_variables
        LOADER_VARIABLES.select { |name| Settings.text(name) && in_use && !in_use.obeys?(name) }.map do |name|
          obedient = entries.find { |entry| entry.obeys?(name) }
          instead = name == "OPENCL_VENDOR_PATH" ? "export OCL_ICD_VENDORS=$OPENCL_VENDOR_PATH" : "unset #{name}"
          Finding.new("#{name} is set, but the loader in use (#{in_use.family}) ignores it",
                      obedient ? Remedies.use_loader(obedient.path) : instead)
        end
      end

      def disagreements
        entries.select { |entry| entry.sight&.platforms && (best.devices - entry.devices).any? }.map do |entry|
          variable = LOADER_VARIABLES.find { |name| Settings.text(name) && best.obeys?(name) && !entry.obeys?(name) }
          unseen = (best.devices - entry.devices).join(", ")
          reason = ", because only the first obeys #{variable}" if variable
          Finding.new("two loaders disagree: #{best.path} (#{best.family}) sees #{unseen}, which " \
                      "#{entry.path} (#{entry.family}, #{role(entry)}) does not#{reason}",
                      Remedies.use_loader(best.path))
        end
      end

      def preloaded
        is_opencl = ->(item) { item.include?(Native::Libraries::UNVERSIONED_LOADER) }
        return [] unless ENV.fetch("LD_PRELOAD", "").split(/[: ]/).any?(&is_opencl)

        [Finding.new("LD_PRELOAD puts an OpenCL library in global scope, ahead of any other; " \
                     "calls into some drivers then hang",
                     Remedies.drop("LD_PRELOAD", &is_opencl))]
      end
    end
  end
end

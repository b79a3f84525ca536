# frozen_string_literal: true

require "rbconfig"

module OpenCL
  module Loader
    # Where shared libraries are on this machine, in the order that the dynamic linker tries them.
    module Libraries
      # Why a file cannot be loaded. A +foreign+ one is sound, and another architecture's.
      Defect = Struct.new(:foreign, :text)

      class << self
        def loaders = (find(DEFAULT) + find(Native::Libraries::UNVERSIONED_LOADER)).uniq { |path| real(path) }

        def find(name)
          conda = Settings.text("CONDA_PREFIX")&.then { |prefix| "#{prefix}/lib" }
          first = [*Settings.text("LD_LIBRARY_PATH")&.split(/[:;]/)].reject(&:empty?)
          last = [RbConfig::CONFIG["libdir"], *Dir.glob(Native::Libraries::FOLDERS), *conda]
          paths = first.map { |folder| File.join(folder, name) } + Native::Libraries.cached(name.scrub) +
                  last.map { |folder| File.join(folder, name) }
          present = paths.select { |path| File.exist?(path) || File.symlink?(path) }
          present.map { |path| Source.absolute(path) }.uniq { |path| real(path) }
        end

        def real(path) = File.exist?(path) ? File.realpath(path) : path

        def defect(path)
          if File.symlink?(path) && !File.exist?(path)
            return Defect.new(false, "a dangling link to #{File.readlink(path)}")
          end

          Native::Libraries.defect(path)&.then { |fields| Defect.new(*fields) }
        end
      end
    end
  end
end

# frozen_string_literal: true

require "rbconfig"

module OpenCL
  module Loader
    # Where shared libraries are on this machine, in the order that the dynamic linker tries them.
    module Libraries
      STANDARD = %w[/lib64 /usr/lib64 /lib /usr/lib].freeze
      # Off the linker's path, where SDKs put them.
      OUT_OF_THE_WAY = %w[
        /usr/local/lib /usr/local/cuda*/lib64 /usr/local/nvidia/lib64 /opt/rocm*/lib /opt/amdgpu*/lib/*
        /opt/intel/oneapi/compiler/*/lib /usr/lib/*/intel-opencl /usr/lib/*/nvidia/current /usr/lib/wsl/lib
      ].freeze
      # Why a file cannot be loaded: +kind+ is :dangling, :not_elf, :wrong_class or :wrong_machine.
      Defect = Struct.new(:kind, :text)

      class << self
        def loaders = (find(DEFAULT) + find("libOpenCL.so")).uniq { |path| real(path) }

        def find(name)
          conda = Settings.text("CONDA_PREFIX")&.then { |prefix| "#{prefix}/lib" }
          first = [*Settings.text("LD_LIBRARY_PATH")&.split(/[:;]/)].reject(&:empty?)
          last = [RbConfig::CONFIG["libdir"], *STANDARD, *conda, *Dir.glob(OUT_OF_THE_WAY)]
          paths = first.map { |folder| File.join(folder, name) } + cached.fetch(name, []) +
                  last.map { |folder| File.join(folder, name) }
          present = paths.select { |path| File.exist?(path) || File.symlink?(path) }
          present.map { |path| Source.absolute(path) }.uniq { |path| real(path) }
        end

        def real(path) = File.exist?(path) ? File.realpath(path) : path

        def defect(path)
          if File.symlink?(path) && !File.exist?(path)
            return Defect.new(:dangling, "a dangling link to #{File.readlink(path)}")
          end

          word_size, machine = header(path)
          return Defect.new(:not_elf, "not a shared library") unless word_size
          if word_size != own[0]
            return Defect.new(:wrong_class, "a #{word_size * 32}-bit library, and this Ruby is #{own[0] * 32}-bit")
          end

          Defect.new(:wrong_machine, "built for another kind of processor") if machine != own[1]
        end

        private

        def own = @own ||= header("/proc/self/exe") || [2, 62]

        def header(path)
          bytes = File.binread(path, 20).to_s
          bytes.unpack("@4C@18v") if bytes.start_with?("\x7FELF".b) && bytes.size == 20
        rescue SystemCallError
          nil
        end

        # The linker's cache holds plain paths, in the order of its entries.
        def cached
          @cached ||= begin
            bytes = File.binread("/etc/ld.so.cache")
            start = bytes.index("glibc-ld.so.cache1.1")
            count = start ? bytes.unpack1("V", offset: start + 20) : 0
            pairs = Array.new(count) { |index| bytes.unpack("x4VV", offset: start + 48 + (24 * index)) }
            rows = pairs.map { |offsets| offsets.map { |at| Text.utf8(bytes.unpack1("Z*", offset: start + at)) } }
            rows.group_by(&:first).transform_values { |namesakes| namesakes.map(&:last) }
          rescue SystemCallError, ArgumentError, TypeError
            {}
          end
        end
      end
    end
  end
end

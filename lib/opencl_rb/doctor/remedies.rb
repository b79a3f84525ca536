# frozen_string_literal: true

module OpenCL
  class Doctor
    # Commands that more than one finding ends with.
    module Remedies
      OWN_VENDORS = "~/.local/share/OpenCL/vendors"

      module_function

      def install(debian, conda)
        ["sudo apt-get install #{debian}",
         "conda install -c conda-forge #{conda} && export OPENCL_RB_LIBRARY=$CONDA_PREFIX/lib/libOpenCL.so.1"]
      end

      def install_loader = install("--reinstall ocl-icd-libopencl1", "ocl-icd")

      def install_driver = install("pocl-opencl-icd", "pocl")

      def install_linker
        ["sudo apt-get install --reinstall binutils gcc", "conda install -c conda-forge binutils gcc"]
      end

      def use_loader(path) = "export OPENCL_RB_LIBRARY=#{path.shellescape}"

      # Copies the vendors folder to one of the user's own, and mends the copy with +command+.
      def in_own_vendors(folder, command)
        if Dir.glob("*.icd", base: folder).any? && !File.identical?(folder, File.expand_path(OWN_VENDORS))
          copy = "cp #{folder.shellescape}/*.icd #{OWN_VENDORS}/ && "
        end
        "mkdir -p #{OWN_VENDORS} && #{copy}#{command} && export OCL_ICD_VENDORS=#{OWN_VENDORS}/"
      end

      def register(folder, name, library)
        line = "echo #{library.shellescape}"
        ["sudo mkdir -p #{folder.shellescape} && #{line} | sudo tee #{File.join(folder, name).shellescape}",
         in_own_vendors(folder, "#{line} > #{OWN_VENDORS}/#{name.shellescape}")]
      end

      def unregister(file)
        ["sudo mv #{file.shellescape} #{"#{file}.off".shellescape}",
         in_own_vendors(File.dirname(file), "rm #{OWN_VENDORS}/#{File.basename(file).shellescape}")]
      end

      # Takes the items that the block picks out of a colon-separated variable.
      def drop(variable, &)
        rest = ENV.fetch(variable, "").split(variable == "LD_PRELOAD" ? /[: ]/ : ":").reject(&)
        rest.empty? ? "unset #{variable}" : "export #{variable}=#{rest.join(":").shellescape}"
      end
    end
  end
end

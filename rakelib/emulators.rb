# frozen_string_literal: true

require "fileutils"
require_relative "toolbox"

# Runs commands as on other systems. What each needs lies over the system's own folders, for that command alone.
module Emulators
  WINE = "/usr/lib/wine/wine64"
  WINE_PREFIX = "#{Toolbox::FOLDER}/wine".freeze
  VENDORS_KEY = 'HKLM\SOFTWARE\Khronos\OpenCL\Vendors'
  # Many Arm servers have this processor, and it is quicker to emulate. LLVM overflows the usual cache of translations.
  QEMU = { "QEMU_CPU" => "neoverse-n1", "QEMU_TB_SIZE" => "1024" }.freeze
  # The processes that Ruby starts are emulated too, through a binfmt_misc of the namespace's own. The host's tools
  # stay in place, as they are quicker.
  ARM64 = <<~SH
    mount -t binfmt_misc binfmt_misc /proc/sys/fs/binfmt_misc
    sed "s|:/usr/.*|:$0/emulators/usr/bin/qemu-aarch64:F|" "$0/emulators/usr/share/qemu/binfmt.d/qemu-aarch64.conf" \\
      >/proc/sys/fs/binfmt_misc/register
    mount -t overlay overlay -o "lowerdir=/usr:$0/arm64/usr" /usr
    for path in bin/ruby3.1 bin/oclgrind lib/llvm-15 lib/oclgrind; do mount --bind "$0/arm64/usr/$path" "/usr/$path"; done
    exec "$@"
  SH
  OVERLAY = 'mount -t overlay overlay -o "lowerdir=$0/emulators/usr:/usr" /usr; exec "$@"'

  module_function

  # What goes before a command.
  def arm64
    variables = { "CC" => "aarch64-linux-gnu-gcc -idirafter /usr/include", "SLOWDOWN" => "15", "UNDER_QEMU" => "1" }
    [{ **Toolbox::UNBUNDLED, **QEMU, **variables }, *private_mounts(ARM64)]
  end

  # The runtimes are Microsoft's and Khronos's, in place of Wine's own.
  def windows
    variables = { "WINEPREFIX" => WINE_PREFIX, "WINEDEBUG" => "-all", "XDG_RUNTIME_DIR" => WINE_PREFIX,
                  "WINEDLLOVERRIDES" => "ucrtbase,opencl=n,b;mscoree,mshtml,winedbg.exe=d", "LANG" => "C.UTF-8",
                  "GEM_PATH" => Gem.path.grep(%r{/all\z}).map { |path| "Z:#{path}" }.join(";"), "SLOWDOWN" => "3",
                  "OPENCL_RB_TOOLBOX" => "Z:#{Toolbox::FOLDER}",
                  "PYTHON" => "Z:#{Toolbox::FOLDER}/python-windows/python.exe" }
    [{ **Toolbox::UNBUNDLED, **variables }, *private_mounts(OVERLAY), WINE]
  end

  def windows_ruby = Toolbox.installed("#{Toolbox::FOLDER}/ruby-windows/bin/ruby.exe")

  # Does what the installers of Windows and of Intel's runtime would.
  def install_windows
    return if File.exist?("#{WINE_PREFIX}/.whole")

    FileUtils.mkdir_p(WINE_PREFIX)
    system(*windows, "wineboot", "--init", exception: true)
    intel = "#{Toolbox::FOLDER}/intel-windows/Library/bin"
    runtimes = %w[ucrtbase vcruntime140 vcruntime140_1 msvcp140].map { |name| "#{Toolbox::FOLDER}/ucrt/#{name}.dll" }
    [*runtimes, "#{intel}/OpenCL.dll", *Dir.glob("#{intel}/{tbb,tcm,libhwloc}*.dll")].each do |library|
      FileUtils.cp(library, "#{WINE_PREFIX}/drive_c/windows/system32/#{File.basename(library).downcase}")
    end
    driver = "Z:#{intel}/intelocl64.dll".tr("/", "\\")
    system(*windows, "reg", "add", VENDORS_KEY, "/v", driver, "/t", "REG_DWORD", "/d", "0", "/f", exception: true)
    FileUtils.touch("#{WINE_PREFIX}/.whole")
  end

  # A copy of the project with another system's extension.
  def stage(name, version, library)
    "#{Toolbox::ROOT}/tmp/#{name}".tap do |folder|
      FileUtils.rm_rf(folder)
      FileUtils.mkdir_p(folder)
      FileUtils.cp_r(Dir.glob("#{Toolbox::ROOT}/{lib,exe,spec,docs,examples,rakelib,bench,*.md,.rspec}"), folder)
      FileUtils.mkdir_p(["#{folder}/ext/opencl_rb", File.dirname("#{folder}/#{Toolbox.extension(version)}")])
      FileUtils.cp(Dir.glob("#{Toolbox::ROOT}/ext/opencl_rb/*.rb"), "#{folder}/ext/opencl_rb")
      FileUtils.cp(library, "#{folder}/#{Toolbox.extension(version)}")
    end
  end

  def private_mounts(script) = ["unshare", "--map-root-user", "--mount", "sh", "-ec", script, Toolbox::FOLDER]
end

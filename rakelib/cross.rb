# frozen_string_literal: true

require_relative "toolbox"

# Compiles the extension for other systems, with what bin/setup-platform installs. Each method gives a command.
module Cross
  FOLDER = "#{Toolbox::ROOT}/target/cross".freeze
  OLDEST_GLIBC = "2.17"
  WINDOWS = "x86_64-pc-windows-gnu"
  WINDOWS_RUBY = "3.3"
  CHECKED = { "aarch64-apple-darwin" => "3.4", "x86_64-apple-darwin" => "3.3",
              "aarch64-unknown-linux-gnu" => "3.2" }.freeze

  module_function

  # Ruby's headers are the same for both processors, but for what the extension does not use.
  def linux(processor, version)
    [variables("zig", ruby: version), "cargo-zigbuild", "zigbuild", "--release", "--locked", "--target",
     "#{processor}-unknown-linux-gnu.#{OLDEST_GLIBC}"]
  end

  def linux_library(processor) = "#{FOLDER}/#{processor}-unknown-linux-gnu/release/libopencl_rb.so"

  # conda-forge has no standard library for this target, so it is built too.
  def windows
    settings = Toolbox.installed(Dir.glob("#{Toolbox::FOLDER}/ruby-windows/lib/ruby/*/*mingw*").first.to_s)
    # bindgen would pair the newest libclang with the headers of whichever clang it finds.
    headers = [Dir.glob("/usr/lib/llvm-*/lib/clang/*/include").max,
               "#{Toolbox::FOLDER}/mingw/x86_64-w64-mingw32/sysroot/usr/include"]
    more = { "RUBYLIB" => settings, "RUSTC_BOOTSTRAP" => "1",
             "BINDGEN_EXTRA_CLANG_ARGS_#{WINDOWS}" => "-I#{headers.first} -isystem #{headers.last}" }
    [{ **variables("mingw", ruby: WINDOWS_RUBY), **more },
     "cargo", "build", "--release", "--locked", "-Zbuild-std", "--target", WINDOWS]
  end

  def windows_library = "#{FOLDER}/#{WINDOWS}/release/opencl_rb.dll"

  # Each is against another Ruby's headers. For Windows those would take a Ruby that is built for it.
  def checks
    lint = %w[--locked -- -D warnings]
    whole = CHECKED.map do |target, ruby|
      system = { "RBCONFIG_target_os" => target[/darwin|linux/] }
      [{ **variables("zig", ruby:), **system }, "cargo-zigbuild", "clippy", "--target", target, *lint]
    end
    core = %w[cargo clippy --package opencl_rb_core --target x86_64-pc-windows-msvc]
    [*whole, [variables("zig", ruby: WINDOWS_RUBY), *core, *lint]]
  end

  def variables(tools, ruby:)
    folders = ["rust", tools].map { |name| Toolbox.installed("#{Toolbox::FOLDER}/#{name}/bin") }
    { **Toolbox::UNBUNDLED, "PATH" => [*folders, ENV.fetch("PATH")].join(":"), "CARGO_TARGET_DIR" => FOLDER,
                            "RUBY" => Toolbox.ruby(ruby) }
  end
end

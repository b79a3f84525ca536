# frozen_string_literal: true

# Writes a Makefile that calls cargo. RubyGems' own Cargo builder and the rb_sys gem are not needed.

require "rbconfig"
require "shellwords"
require_relative "systems"

OLDEST_RUST = [1, 88].freeze
SYSTEM = Systems.current

def refuse(problem, fix) = abort("\nopencl_rb cannot be built: #{problem}.\nFix: #{fix}\n\n")

def find_program(name, *other_folders)
  folders = [*ENV.fetch("PATH", "").split(File::PATH_SEPARATOR), *other_folders]
  paths = folders.map { |folder| File.absolute_path("#{name}#{RbConfig::CONFIG["EXEEXT"]}", folder) }
  paths.find { |path| File.file?(path) && File.executable?(path) }
end

def output_of(*command)
  IO.popen(command, err: File::NULL, &:read).strip
rescue SystemCallError
  ""
end

# Where bindgen will look.
def libclang?
  named = ENV.fetch("LIBCLANG_PATH", nil)
  return true if named && File.file?(named)

  listed = SYSTEM.search_variable.then { |name| ENV.fetch(name, "").split(File::PATH_SEPARATOR) }
  folders = named ? [named] : [*listed, output_of("llvm-config", "--libdir"), *Dir.glob(SYSTEM.folders)]
  folders.reject(&:empty?).any? { |folder| Dir.glob(SYSTEM.libclang, base: folder).any? }
end

def for_make(word) = word.shellescape.gsub("$", "$$")

refuse("it runs on Linux, macOS and Windows, and this is #{RUBY_PLATFORM}", "use one of those") unless SYSTEM
cargo_home = ENV["CARGO_HOME"] || File.join(ENV["HOME"] || ENV.fetch("USERPROFILE", ""), ".cargo")
cargo = ENV["CARGO"] || find_program("cargo", File.join(cargo_home, "bin"))
refuse("cargo was not found", "#{SYSTEM.advice[:rust]}, or set CARGO") unless cargo
rustc = ENV["RUSTC"] || find_program("rustc", File.dirname(cargo)) || "rustc"
version, host = output_of(rustc, "-vV").match(/^rustc (\d+\.\d+).*^host: (\S+)/m)&.captures
refuse("rustc does not run", SYSTEM.advice[:rust]) unless version
if (version.split(".").map(&:to_i) <=> OLDEST_RUST).negative?
  refuse("it needs Rust #{OLDEST_RUST.join(".")} or later, and this is #{version}",
         "rustup update; or #{SYSTEM.advice[:rust]}")
end
target = SYSTEM.target unless SYSTEM.target == host
if target && !File.directory?(output_of(rustc, "--print", "target-libdir", "--target", target))
  refuse("this Ruby needs Rust's #{target} target", "rustup target add #{target}")
end
refuse("libclang was not found", "#{SYSTEM.advice[:libclang]}, or set LIBCLANG_PATH") unless libclang?
unless File.exist?(File.join(RbConfig::CONFIG["rubyhdrdir"], "ruby.h"))
  refuse("Ruby's headers were not found", SYSTEM.advice[:headers])
end

variables = { "RUBY" => RbConfig.ruby, "RUSTC" => rustc, **SYSTEM.variables }
build = [cargo, "rustc", "--release", "--locked", "--manifest-path", File.join(__dir__, "Cargo.toml"),
         "--target-dir", "build", *(["--target", target] if target), "--", *SYSTEM.flags]
command = [*variables.map { |name, value| "#{name}=#{for_make(value)}" }, *build.map { |word| for_make(word) }]
extension = "opencl_rb.#{RbConfig::CONFIG["DLEXT"]}"

File.write("Makefile", <<~MAKE)
  sitearchdir = #{RbConfig::CONFIG["sitearchdir"]}

  #{extension}:
  \t#{command.join(" ")} && cp #{File.join("build", *target, "release", SYSTEM.library)} $@; status=$$?; rm -rf build; exit $$status

  install: #{extension}
  \tmkdir -p "$(DESTDIR)$(sitearchdir)/opencl_rb"
  \tcp #{extension} "$(DESTDIR)$(sitearchdir)/opencl_rb/"

  clean:
  \trm -rf build #{extension}

  .PHONY: install clean
MAKE

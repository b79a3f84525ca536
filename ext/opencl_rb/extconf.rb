# frozen_string_literal: true

# Writes a Makefile that calls cargo. RubyGems' own Cargo builder and the rb_sys gem are not needed.

require "rbconfig"
require "shellwords"

def refuse(problem, fix) = abort("\nopencl_rb cannot be built: #{problem}.\nFix: #{fix}\n\n")

def find_program(name, *other_folders)
  folders = [*ENV.fetch("PATH", "").split(File::PATH_SEPARATOR), *other_folders]
  folders.map { |folder| File.join(folder, name) }.find { |path| File.file?(path) && File.executable?(path) }
end

def libclang?
  named = ENV.fetch("LIBCLANG_PATH", nil)
  return true if named && File.file?(named)

  llvm_config = find_program("llvm-config")
  folders = named ? [named] : ["/usr{,/local}/lib{,64}{,/*,/*/*}", *ENV.fetch("LD_LIBRARY_PATH", "").split(":")]
  folders << `#{llvm_config.shellescape} --libdir`.chomp if llvm_config && !named
  folders.any? { |folder| Dir.glob("#{folder}/libclang{,-[0-9]*}.so*").any? }
end

def for_make(word) = word.shellescape.gsub("$", "$$")

unless RUBY_PLATFORM.include?("linux")
  refuse("it runs on Linux only, and this is #{RUBY_PLATFORM}", "use Linux, or WSL")
end
cargo = ENV["CARGO"] || find_program("cargo", File.join(ENV["CARGO_HOME"] || "#{ENV.fetch("HOME", "")}/.cargo", "bin"))
refuse("cargo was not found", "install Rust 1.88 or later with rustup (https://rustup.rs), or set CARGO") unless cargo
unless libclang?
  refuse("libclang was not found", "sudo apt-get install libclang-19-dev (Fedora: clang-devel), or set LIBCLANG_PATH")
end
unless File.exist?(File.join(RbConfig::CONFIG["rubyhdrdir"], "ruby.h"))
  refuse("Ruby's headers were not found", "sudo apt-get install ruby-dev (Fedora: ruby-devel)")
end

build = "PATH=#{for_make(File.dirname(cargo))}:\"$$PATH\" RUBY=#{for_make(RbConfig.ruby)} #{for_make(cargo)} build " \
        "--release --locked " \
        "--manifest-path #{for_make(File.join(__dir__, "Cargo.toml"))} --target-dir build"

File.write("Makefile", <<~MAKE)
  sitearchdir = #{RbConfig::CONFIG["sitearchdir"]}

  opencl_rb.so:
  \t#{build} && cp build/release/libopencl_rb.so $@; status=$$?; rm -rf build; exit $$status

  install: opencl_rb.so
  \tmkdir -p "$(DESTDIR)$(sitearchdir)/opencl_rb"
  \tcp opencl_rb.so "$(DESTDIR)$(sitearchdir)/opencl_rb/"

  clean:
  \trm -rf build opencl_rb.so

  .PHONY: install clean
MAKE

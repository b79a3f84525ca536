# frozen_string_literal: true

require "rbconfig"

# How each system builds the extension, and what installs the tools for that.
module Systems
  # +target+ is Rust's name for this Ruby's platform, where Rust's own may be another.
  System = Struct.new(:library, :libclang, :folders, :search_variable, :target, :flags, :variables, :advice,
                      keyword_init: true)
  RUSTUP = "install Rust 1.88 or later with rustup (https://rustup.rs)"
  # By a word of /etc/os-release: the command, and its packages for libclang and for Ruby's headers.
  DISTRIBUTIONS = {
    "debian" => ["sudo apt-get install", "libclang-dev", "ruby-dev"],
    "fedora" => ["sudo dnf install", "clang-devel", "ruby-devel"],
    "alpine" => ["apk add", "build-base clang-dev", "ruby-dev"],
    "arch" => ["sudo pacman -S", "clang", "ruby"],
    "suse" => ["sudo zypper install", "clang-devel", "ruby-devel"]
  }.freeze
  OTHER_DISTRIBUTION = ["install", "libclang", "Ruby's headers"].freeze

  module_function

  def current
    case RbConfig::CONFIG["host_os"]
    when /linux/ then linux
    when /darwin/ then macos
    when /mingw/ then windows
    end
  end

  def processor = RbConfig::CONFIG["host_cpu"].sub("arm64", "aarch64").sub("x64", "x86_64")

  def linux
    release = File.exist?("/etc/os-release") ? File.readlines("/etc/os-release") : []
    names = release.grep(/\AID(_LIKE)?=/).join.scan(/[a-z]+/)
    install, libclang, headers = DISTRIBUTIONS.values_at(*names).compact.first || OTHER_DISTRIBUTION
    # With musl, Rust would link statically, and then could make no shared library.
    flags = "#{ENV.fetch("RUSTFLAGS", "")} -Ctarget-feature=-crt-static" if RbConfig::CONFIG["host_os"].match?(/musl/)
    System.new(library: "libopencl_rb.so", libclang: "libclang{,-[0-9]*}.so*", search_variable: "LD_LIBRARY_PATH",
               folders: "/usr{,/local}/lib{,64}{,/*,/*/*}", variables: { "RUSTFLAGS" => flags }.compact,
               advice: { rust: names.include?("alpine") ? "apk add cargo" : RUSTUP,
                         libclang: "#{install} #{libclang}", headers: "#{install} #{headers}" })
  end

  # The library finds Ruby's functions in the process that loads it.
  def macos
    System.new(library: "libopencl_rb.dylib", libclang: "libclang.dylib", search_variable: "DYLD_LIBRARY_PATH",
               folders: ["/Library/Developer/CommandLineTools/usr/lib", "/{usr/local,opt/homebrew}/opt/llvm*/lib",
                         "/Applications/Xcode*.app/Contents/Developer/Toolchains/*/usr/lib"],
               target: "#{processor}-apple-darwin", flags: %w[-C link-arg=-Wl,-undefined,dynamic_lookup], variables: {},
               advice: { rust: "brew install rust", libclang: "xcode-select --install",
                         headers: "install a Ruby of your own, such as with brew install ruby" })
  end

  def windows
    install = "ridk exec pacman -S mingw-w64-#{processor == "aarch64" ? "clang" : "ucrt"}-#{processor}"
    System.new(library: "opencl_rb.dll", libclang: "{lib,}clang.dll", search_variable: "PATH",
               folders: "C:/{Program Files/,}LLVM/bin", variables: {},
               target: "#{processor}-pc-windows-gnu#{"llvm" if processor == "aarch64"}",
               advice: { rust: "#{install}-rust", libclang: "#{install}-clang", headers: "install Ruby+Devkit" })
  end
end

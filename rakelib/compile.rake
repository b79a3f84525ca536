# frozen_string_literal: true

sources = FileList["ext/*/src/**/*.{rs,cl,rb}", "ext/*/Cargo.toml", "Cargo.{toml,lock}"]
Toolbox::SUPPORTED_RUBIES.union([Toolbox::THIS_RUBY]).each do |version|
  file Toolbox.extension(version) => sources do |task|
    environment = { **(version == Toolbox::THIS_RUBY ? {} : Toolbox::UNBUNDLED), "RUBY" => Toolbox.ruby(version) }
    sh environment, "cargo", "build", "--release", "--locked"
    mkdir_p File.dirname(task.name)
    # A process that has the old file loaded must keep it.
    rm_f task.name
    cp "target/release/libopencl_rb.so", task.name
  end
end

desc "Build the extension for this Ruby"
task compile: Toolbox.extension(Toolbox::THIS_RUBY)

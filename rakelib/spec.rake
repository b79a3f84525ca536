# frozen_string_literal: true

desc "Run the specs on the default device"
task(spec: :compile) { sh(*Toolbox.rspec) }

namespace :spec do
  desc "Run the specs that the type checks do not run"
  task(untyped: :compile) { sh(*Toolbox.rspec, "--tag", "subprocess", "--tag", "stepwise") }

  Toolbox::DRIVERS.each_key do |name|
    # Doubles make no difference to spec/safety.
    folders = name == :rusticl_no_doubles ? %w[spec/api spec/arrays spec/blocks spec/tools] : []
    desc "Run the specs on #{name}"
    task(name => :compile) { sh(*Toolbox.on(name), *Toolbox.rspec, "--tag", "~own_driver", *folders) }
  end

  task drivers: Toolbox::DRIVERS.keys

  on_ruby4 = lambda do |variables|
    gems = [IO.popen(Toolbox::UNBUNDLED, [Toolbox.ruby("4.0"), "-e", "print Gem.default_dir"], &:read),
            *Gem.path.grep(%r{/all\z})]
    sh({ **Toolbox::UNBUNDLED, **variables, "GEM_PATH" => gems.join(":") }, *Toolbox.rspec(Toolbox.ruby("4.0")))
  end

  desc "Run the specs on Ruby 4.0, with this Ruby's gems"
  task(ruby4: Toolbox.extension("4.0")) { on_ruby4.call({}) }

  # Ruby 3.1 itself loses a literal, and crashes, when it compiles a file under such stress.
  desc "The same, with a collection at each allocation; it takes about an hour"
  task(gc_stress: Toolbox.extension("4.0")) { on_ruby4.call("GC_STRESS" => "1") }

  desc "Run the lifetime specs under valgrind, counting each handle's releases"
  task(valgrind: :compile) { sh(*Toolbox.rspec, "--tag", "valgrind", "spec/valgrind_spec.rb") }

  desc "Install the source gem, and run it"
  task(packaging: :compile) { sh(*Toolbox.rspec, "--tag", "packaging", "spec/packaging_spec.rb") }

  desc "Run a built-in kernel, on the one PoCL that can"
  task built_in: :compile do
    vendors = Toolbox.installed("#{Toolbox::FOLDER}/pocl6/etc/OpenCL/vendors")
    sh({ "OCL_ICD_VENDORS" => vendors }, *Toolbox.rspec, "--tag", "built_in", "spec/api/program_spec.rb")
  end

  desc "Run the specs over two PoCL-Remote servers"
  task(remote: :compile) { sh(*Toolbox.rspec, "--tag", "remote", "spec/remote_spec.rb") }
end

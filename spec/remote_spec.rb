# frozen_string_literal: true

require_relative "../rakelib/toolbox"

RSpec.describe "two machines, by PoCL-Remote", :remote do
  # pocld listens on every interface and asks for no password, so it gets a network of its own.
  def with_two_servers(script)
    needs "#{Toolbox::FOLDER}/pocl7/bin/pocld", "unshare", "ip"
    env = { **Toolbox::DRIVERS[:pocl7], "POCLD" => "#{Toolbox::FOLDER}/pocl7/bin/pocld", **empty_cache }
    succeeding(run("unshare", "--net", "--map-root-user", *Processes::RUBY, script_file(<<~RUBY), env:))
      system("ip link set lo up", exception: true)
      PORTS = [11_000, 12_000]
      servers = PORTS.map { |port| spawn(ENV["POCLD"], "-a", "127.0.0.1", "-p", port.to_s, %i[out err] => File::NULL) }
      owner = Process.pid
      at_exit { servers.each { |pid| Process.kill(:KILL, pid) } if Process.pid == owner }
      sleep 0.1 until PORTS.all? { |port| File.read("/proc/net/tcp").include?(format(":%04X", port)) }
      ENV["POCL_DEVICES"] = "remote remote"
      PORTS.each_with_index { |port, index| ENV["POCL_REMOTE\#{index}_PARAMETERS"] = "127.0.0.1:\#{port}/0" }
      #{script}
    RUBY
  end

  it "runs the example over both" do
    result = with_two_servers(%(ARGV.replace(["10000"]); load "#{Processes::ROOT}/examples/all_devices.rb"))
    expect(result.lines).to match([/: 669\z/, /: 560\z/, "1229 primes below 10000, on 2 devices"])
  end

  it "leaves the script's input to the script" do
    script = "$stdin.reopen(__FILE__); OpenCL.buffer(:int, [1]).to_a; p STDIN.gets == File.foreach(__FILE__).first"
    expect(with_two_servers(script).out).to eq("true\n")
  end

  it "raises when a server dies, and the process lives" do
    result = with_two_servers(<<~RUBY)
      cl = OpenCL::Context.new(OpenCL.devices)
      queue = cl.command_queue(cl.devices.last)
      event = cl.build_file(#{Kernels::PATH.inspect})[:endless].enqueue(cl.buffer(:int, [0, 0]), global: 1, queue:)
      queue.flush
      sleep 1
      Process.kill(:KILL, servers.last)
      attempt { event.wait(timeout: 5) }
      p :alive
    RUBY
    expect(result.lines).to match([/\AOpenCL::DriverError: .*CL_DEVICE_NOT_AVAILABLE/, ":alive"])
  end
end

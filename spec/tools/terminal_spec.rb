# frozen_string_literal: true

require "io/console"
require "io/wait"
require "pty" unless Gem.win_platform?

RSpec.describe "on a terminal", :own_driver, :posix do
  # Gives the block a way to type a line and read up to a pattern, and on until `quiet` seconds of silence.
  def terminal(*command, env: {}, quiet: 0)
    PTY.spawn({ "TERM" => "xterm", "HOME" => folder_of({}), "NO_COLOR" => "1", "PAGER" => "cat", **env }, *command) do |screen, keys, pid|
      screen.winsize = [50, 160]
      yield ->(typed, pattern) { keys.write(typed) && read_until(screen, keys, pattern, quiet) }
    ensure
      Process.kill(:KILL, pid)
      Process.wait(pid)
    end
  end

  def read_until(screen, keys, pattern, quiet)
    seen = +""
    Timeout.timeout(90) do
      until seen.match?(pattern) && !screen.wait_readable(quiet)
        seen << (chunk = screen.readpartial(4096).force_encoding("UTF-8").scrub)
        # The line editor asks where the cursor is.
        chunk.scan("\e[6n") { keys.write("\e[1;1R") }
      end
    end
    seen
  rescue Timeout::Error, Errno::EIO
    raise "never saw #{pattern.inspect} in:\n#{seen[-1500..] || seen}"
  end

  it "opens irb with a device ready, where objects show, methods list and complete, and typos get advice" do
    # Keys that arrive while the line editor is still drawing count as pasted.
    terminal(*Processes::RUBY, "#{Processes::ROOT}/exe/opencl_rb", "console", quiet: 1) do |type|
      expect(type["", /irb.*> /]).to include(OpenCL.device.name)
      expect(type["buffer = cl.buffer(:int, [1, 2]); buffer\r", /int\[2\] \[1, 2\].*irb.*> /m]).to include("OpenCL::Buffer")
      expect(type["ls buffer\r", /write_async.*irb.*> /m]).to include("copy_to")
      type["buffer.bytes", /buffer\.bytes/]
      type["\t", /buffer\.bytesize/]
      expect(type["\r", /=> .*irb.*> /m]).to match(/=> \S*8/)
      expect(type["buffer.fill(0, ofset: 1)\r", /Did you mean.*\n/]).to include(":offset")
      expect(type["buffer.tap(&:release)\r", /released/]).to include("OpenCL::Buffer")
    end
  end

  it "shows a slow build's progress" do
    terminal(*Processes::RUBY, script_file('OpenCL.build("", options: "-cl-mad-enable")'), env: layer(:hangs_on_mad)) do |type|
      expect(type["", /, 2 s/]).to include("opencl_rb: building the source, 1 s")
    end
  end
end

# frozen_string_literal: true

require "io/nonblock"
require "rbconfig"

module OpenCL
  module Isolation
    # No helper process can be started.
    class CannotStart < StandardError; end

    # The helper left, idle, before it saw the request.
    class Retired < StandardError; end

    # The helper died at its work.
    class Death < StandardError
      attr_reader :signal, :output

      def initialize(fate, output)
        @signal = "SIG#{Signal.signame(fate[:signal])}" if fate[:signal]
        @output = output
        super(signal || "exit status #{fate[:status] || "unknown"}")
      end
    end

    # The parent's end of one helper process.
    class Helper
      MAIN = File.join(__dir__, "main.rb")
      START_TIMEOUT = 60
      # Five pipes, and a copy of each of the helper's ends.
      DESCRIPTORS = 16
      POLL = 0.02
      MOST_OUTPUT = 16 << 20

      # What another Ruby needs on its load path to find the extension without RubyGems.
      def self.extension_folder
        File.expand_path("../..", $LOADED_FEATURES.reverse_each.find { |path| path.end_with?("/opencl_rb.so") })
      end

      def initialize(environment)
        @owner = Process.pid
        @output = "".b
        theirs = open_pipes
        refusal = Native.spawn_detached(command, variables(environment), theirs.map(&:fileno))
        theirs.uniq.each(&:close)
        raise CannotStart, "#{RbConfig.ruby}: #{refusal}" if refusal

        is_ready = receive(START_TIMEOUT)
      rescue SystemCallError, Death, Retired, TimeoutError => e
        raise CannotStart, [e.message, output.lines.first&.strip].compact.join(": ")
      ensure
        [*theirs, *@ours].each(&:close) unless is_ready
      end

      def ours? = @owner == Process.pid

      # What it printed during the last request.
      def output = Text.utf8(@output)

      def request(operation, request, timeout)
        drain
        @output = "".b
        begin
          Channel.write(@requests, [operation, request])
        rescue Errno::EPIPE
          nil # Its fate tells why.
        end
        receive(timeout)
      end

      def stop
        # A forked child may hold the lifeline open too, so closing is not enough.
        @lifeline.write_nonblock("!", exception: false) unless @lifeline.closed?
      rescue Errno::EPIPE
        nil
      ensure
        @ours.each(&:close)
      end

      private

      # @return [Array<IO>] the helper's descriptors, in order
      def open_pipes
        (requests, @requests), (@printed, printed), (@replies, replies), (@fate, fate), (lifeline, @lifeline) =
          Array.new(5) { IO.pipe.each(&:binmode) }
        @ours = [@requests, @printed, @replies, @fate, @lifeline]
        # C code in the helper expects its writes to block.
        printed.nonblock = false
        [requests, printed, printed, replies, fate, lifeline]
      end

      def command
        [RbConfig.ruby, "--disable-gems", "-W0", "-I", Helper.extension_folder, MAIN,
         Process.pid.to_s, Settings.helper_idle_seconds.to_s]
      end

      def variables(environment)
        environment.except("RUBYOPT", "BUNDLER_SETUP").map { |name, value| "#{name.b}=#{value.b}" }
      end

      def receive(timeout)
        deadline = timeout && (Units.now + timeout)
        until @replies.wait_readable(drain ? 0 : POLL)
          raise TimeoutError, "still unfinished after #{timeout} s" if deadline && Units.now > deadline
        end
        Channel.read(@replies).tap { drain } || mourn
      end

      def mourn
        fate = Channel.read(@fate) || {}
        drain
        fate[:retired] ? raise(Retired) : raise(Death.new(fate, output.strip))
      end

      # @return [Boolean] whether there was output
      def drain
        chunks = 0
        while chunks < 64 && (chunk = @printed.read_nonblock(1 << 16, exception: false)).is_a?(String)
          @output << chunk if @output.bytesize < MOST_OUTPUT
          chunks += 1
        end
        chunks.positive?
      end
    end
  end
end

# frozen_string_literal: true

Interruption = Class.new(Exception) # rubocop:disable Lint/InheritException -- like Ctrl-C's, it passes a plain rescue
AimedInterruption = Class.new(Interruption)

# What both kinds of random user share: a first use of OpenCL that races the others', and interrupts.
class User
  FIRST_USES = [
    -> { OpenCL.available? or raise "OpenCL is not available" }, -> { OpenCL.devices }, -> { OpenCL.device.info }, -> { OpenCL.context },
    -> { OpenCL::NDArray.empty(3) }, -> { OpenCL.struct("First", a: :int) }, -> { OpenCL.sampler }, -> { OpenCL::Context.open(&:finish) }
  ].freeze

  attr_reader :outcomes

  def initialize(seed)
    @random = Random.new(seed)
    @outcomes = Hash.new(0)
    @welcome = Interruption
  end

  # The thread must be deferring Interruption.
  def run(steps)
    begin
      interruptibly { FIRST_USES.sample(random: @random).call }
    rescue Interruption
      retry
    end
    program
    steps.times { step }
    raise "a recording is still open" if OpenCL.recording?
  end

  private

  def program = @program ||= OpenCL.build(self.class::SOURCE)

  def context = program.context

  def count(outcome) = @outcomes[outcome] += 1

  def flip = @random.rand(2).zero?

  # Another thread's interrupt comes only where Ruby switches threads, so some are aimed at any line or return.
  # The two kinds do not mix: in a TracePoint's block, a real one could come where it otherwise never does.
  def interruptibly(&)
    return welcoming(&) if @welcome == AimedInterruption || @random.rand(8).positive?

    aiming(@random.rand(1..120), &)
  end

  def welcoming(&) = Thread.handle_interrupt(@welcome => :immediate, &)

  def aiming(left, &)
    trace = TracePoint.new(:line, :return, :c_return, :b_return) do |point|
      # No real interrupt comes while Ruby sets an exception up.
      Thread.current.raise(AimedInterruption) if !(Exception === point.self) && (left -= 1).zero? # rubocop:disable Style/CaseEquality
    end
    Thread.handle_interrupt(Interruption => :never) do
      @welcome = AimedInterruption
      trace.enable(target_thread: Thread.current) { welcoming(&) }
    ensure
      @welcome = Interruption
    end
  end

  def gated(ending)
    Thread.handle_interrupt(Interruption => :never) do
      gate = context.user_event
      welcoming { yield gate }
    ensure
      gate&.public_send(ending)
    end
  end
end

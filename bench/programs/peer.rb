# frozen_string_literal: true

require "json"

module Bench
  # A process of peers.py.
  class ProgramPeer
    SAMPLES = 1000
    VARIABLES = {
      **KEEP_MEMORY,
      # Those of a shell may hold OpenBLAS to an older processor.
      "OPENBLAS_CORETYPE" => nil, "OPENBLAS_L2_SIZE" => nil,
      "XLA_PYTHON_CLIENT_PREALLOCATE" => "false", "PYTHONWARNINGS" => "ignore"
    }.freeze

    attr_reader :name

    # The same elements as the peers give.
    def self.samples(array) = array.flatten[(0..) % array.size.fdiv(SAMPLES).ceil].to_a

    def initialize(name, shrink)
      @name = name
      @pipe = IO.popen(VARIABLES, [PYTHON, "#{__dir__}/peers.py", name, shrink.to_s, SAMPLES.to_s], "r+")
    end

    def ask(*request)
      @pipe.puts(request.join(" "))
      JSON.parse(@pipe.gets || abort("#{name} failed at #{request.join(" ")}"))
    end

    # Ends the benchmark unless +ours+ are its results too.
    # @return [Float] the seconds of its first step
    def prepare(program, ours)
      first, theirs = ask(:prepare, program).values_at("first", "samples")
      agrees = ours.size == theirs.size && ours.zip(theirs).all? { |own, other| agree?(own, other) }
      abort("#{program}: the results differ from #{name}'s") unless agrees
      first
    end

    private

    # Positions may differ where rounding decides between two candidates.
    def agree?(ours, theirs)
      return false unless ours.size == theirs.size
      return ours.zip(theirs).count { |own, other| own != other } <= ours.size / 50 if ours.first.is_a?(Integer)

      scale = theirs.map(&:abs).max
      ours.zip(theirs).all? { |own, other| (own - other).abs <= 1e-3 * scale }
    end
  end
end

# frozen_string_literal: true

# Compares blocks on the device with the same text in plain Ruby.
module Blocks
  # All the expressions share one kernel, since a build takes far longer than any of them.
  # @param columns [Hash] each variable's values, one for each work-item
  def expect_as_in_ruby(expressions, tolerance: 0, **columns)
    expressions = expressions.lines(chomp: true).map(&:strip).reject(&:empty?)
    rows = columns.values.transpose
    in_ruby = expressions.map { |text| rows.map(&eval("proc { |(#{columns.keys.join(", ")}, *)| #{text} }")) } # rubocop:disable Security/Eval, Style/EvalWithLocation
    on_device = computed(expressions.zip(in_ruby), columns)
    differences = expressions.zip(in_ruby, on_device).reject do |_, expected, actual|
      expected.flatten.zip(actual.flatten).all? { |one, other| alike?(one, other, tolerance) }
    end
    expect(differences).to be_empty, differences.map { |text, expected, actual| "#{text}: #{actual}, not #{expected}" }.join("\n")
  end

  # The error that the block's launches end in.
  def failure_of
    yield
    OpenCL.finish
    nil
  rescue StandardError => e
    e
  end

  # Runs the example's block on the device, and again in the interpreter.
  def both_ways = [false, true].each { |interpret| yield(interpret:) }

  def builds
    count = 0
    # The type checks wrap each method in one of their own.
    trace = TracePoint.new(:call) do |point|
      count += 1 if point.method_id == :build && point.self.is_a?(OpenCL::Context) && !point.path.end_with?("type_checks.rb")
    end
    trace.enable(target_thread: Thread.current) { yield } # rubocop:disable Style/ExplicitBlockArgument
    count
  end

  private

  def alike?(expected, actual, tolerance)
    expected = expected ? 1 : 0 if expected in true | false
    return actual.is_a?(Integer) && actual == expected if expected.is_a?(Integer) && !actual.is_a?(Float)
    return actual.nan? if expected.to_f.nan?

    actual == expected || (actual - expected).abs <= (doubles? ? tolerance : 2e-4) * [expected.abs, 1].max
  end

  def computed(cases, columns)
    leaves = cases.map { |_, values| Array(values.first).each_index.map { |at| values.map { Array(_1)[at] } } }
    statements = cases.zip(leaves).each_with_index.map { |(example, own), number| statement(example, own, number, columns.keys) }
    whole, reals = launch_all(statements, columns, [cases.size, leaves.map(&:size).max, columns.values.first.size])
    leaves.each_with_index.map { |own, number| own.each_index.map { (own[_1].any?(Float) ? reals : whole)[number][_1] }.transpose }
  end

  def statement((text, values), leaves, number, names)
    stores = leaves.each_with_index.map do |results, at|
      value = values.first.is_a?(Array) ? "result[#{at}]" : "result"
      "#{results.any?(Float) ? "reals" : "whole"}[#{number}, #{at}, global_id] = #{value}#{" ? 1 : 0" if results.first in true | false}"
    end
    body = "result = 0.then { |_| #{text} }; #{stores.join("; ")}"
    "[#{names.map { "#{_1}s[global_id]" }.join(", ")}].then { |(#{names.join(", ")}, *)| #{body} }"
  end

  def launch_all(statements, columns, shape)
    results = [:long, real].map { |type| OpenCL::NDArray.zeros(*shape, type:) }
    inputs = columns.values.map { |values| OpenCL.buffer(values.any?(Float) ? real : :long, values) }
    OpenCL.kernel("|whole, reals, #{columns.keys.map { "#{_1}s" }.join(", ")}|\n#{statements.join("\n")}")
          .call(*results, *inputs, global: shape.last)
    results.map(&:to_a)
  end
end

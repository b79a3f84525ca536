# frozen_string_literal: true

module OpenCL
  # A rough look for functions that call themselves. A false alarm costs only a longer trial.
  module Recursion
    TOKEN = /[{};]|\b[A-Za-z_]\w*(?=\s*\()/
    NOT_FUNCTIONS = /\A(__attribute|reqd_|\w+_hint\z|(aligned|defined|if|for|while|switch|return|sizeof)\z)/

    class << self
      def suspected?(recipe)
        calls = call_graph(recipe.words.gsub(/^\s*#(?:[^\n\\]|\\\n?)*+/, ""))
        numbers = calls.keys.each_with_index.to_h
        pairs = calls.flat_map { |name, callees| [numbers[name]].product(callees.filter_map(&numbers)) }
        Native::Program.has_circle(pairs)
      end

      private

      def call_graph(code)
        depth = 0
        name = nil
        code.scan(TOKEN).each_with_object({}) do |token, calls|
          case token
          when "{" then depth += 1
          when "}", ";" then name = nil if (depth -= token == "}" && depth.positive? ? 1 : 0).zero?
          when NOT_FUNCTIONS then next
          else depth.zero? ? name = token : (calls[name] ||= []) << token
          end
        end
      end
    end
  end
  private_constant :Recursion
end

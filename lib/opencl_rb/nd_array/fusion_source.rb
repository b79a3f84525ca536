# frozen_string_literal: true

module OpenCL
  class NDArray
    # A Fusion as OpenCL C. The kernels declare PARAMETERS, and get element +i+ by FETCH(i), or
    # four from a multiple of four by FETCH4(i).
    class FusionSource
      def initialize(fusion)
        @fusion = fusion
        @inputs = fusion.inputs
        @rank = fusion.sides&.size || 0
        @functions = {}
        @values = {}
        @result = value_of(fusion.expression)
      end

      def foreign? = @functions.keys.any?(&:preamble)

      def to_s
        value = Types.storage(@fusion.expression.type)
        <<~CL
          #define INDEX #{@fusion.index_type}
          #define STRIDE #{@fusion.index_type.name.delete_prefix("u")}
          #define VALUE #{value}
          #define VALUE4 #{value}4
          #define PARAMETERS #{parameters.map { |pair| pair.join(" ") }.join(", ")}
          #define ARGUMENTS #{parameters.map(&:last).join(", ")}
          #define FETCH(i) fetch(i, ARGUMENTS)
          #define FETCH4(i) fetch4(i, ARGUMENTS)
          #{@functions.keys.filter_map(&:preamble).uniq.join("\n")}
          #{@functions.map { |function, name| FusionSource.function(function, name) }.join}
          static VALUE evaluate(#{@inputs.each_with_index.map { |input, index| "#{Types.storage(input.type)} x#{index}" }.join(", ")}) {
          #{@values.map { |call, (type, name)| "  #{type} #{name} = #{call};\n" }.join}  return #{@result};
          }

          #{@rank.zero? ? dense_fetch : strided_fetch}
        CL
      end

      # For folds and scans, whose kernels call +combine+.
      def self.with_combine(source, combine)
        code = source.to_s
        "#{code}#{combine.preamble unless code.include?(combine.preamble.to_s)}\n#{function(combine, "combine")}"
      end

      # A boolean one returns C's own bool, which turns any nonzero result into 1.
      def self.function(function, name)
        first = Types.storage(function.parameters.values.first)
        body = function.body.match?(/\breturn\b/) ? function.body : "return #{function.body};"
        <<~CL
          static #{function.type} #{name}(#{function.parameters.map { |parameter, type| "#{Types.storage(type)} #{parameter}" }.join(", ")}) {
            typedef #{first} T; typedef #{Types.wrapping(first)} W;
            #{body}
          }
        CL
      end

      private

      # Equal calls share one variable.
      def value_of(node)
        return "x#{@inputs.index(node)}" unless node.is_a?(Application)

        operands = node.operands.map { |operand| value_of(operand) }
        name = @functions[node.function] ||= "operation#{@functions.size}"
        (@values["#{name}(#{operands.join(", ")})"] ||= [Types.storage(node.type), "t#{@values.size}"]).last
      end

      def axes = (0...@rank)

      def parameters
        own = @inputs.each_with_index.flat_map do |input, index|
          type = Types.storage(input.type)
          next [[type, "x#{index}"]] unless input.is_a?(Leaf)

          [["global const #{type} *restrict", "data#{index}"], ["STRIDE", "start#{index}"],
           *axes.map { |axis| ["STRIDE", "stride#{index}_#{axis}"] }]
        end
        own + axes.drop(1).map { |axis| ["INDEX", "side#{axis}"] } +
          (@fusion.target? ? axes.map { |axis| ["STRIDE", "target_stride#{axis}"] } : [])
      end

      def evaluation
        values = @inputs.each_with_index.map do |input, index|
          # A user's kernel may leave any byte in a mask, and a mask's counts become addresses.
          input.is_a?(Leaf) ? "#{yield(input, index)}#{" != 0" if input.type == :bool}" : "x#{index}"
        end
        "evaluate(#{values.join(", ")})"
      end

      def dense_fetch
        vectors = @inputs.each_with_index.select { |input, _| input.is_a?(Leaf) && !@fusion.uniform?(input) }
        loads = vectors.map do |leaf, index|
          type = "#{Types.storage(leaf.type)}4"
          "  #{type} v#{index} = *(global const #{type} *)(data#{index} + start#{index} + i);\n"
        end
        lanes = (0..3).map do |lane|
          evaluation { |leaf, index| @fusion.uniform?(leaf) ? "data#{index}[start#{index}]" : "v#{index}.s#{lane}" }
        end
        <<~CL
          static VALUE fetch(INDEX i, PARAMETERS) {
            return #{evaluation { |leaf, index| "data#{index}[start#{index}#{" + i" unless @fusion.uniform?(leaf)}]" }};
          }

          static VALUE4 fetch4(INDEX i, PARAMETERS) {
          #{loads.join}  return (VALUE4)(#{lanes.join(", ")});
          }
        CL
      end

      def strided_fetch
        coordinates = [*axes.drop(1).reverse.map { |axis| "STRIDE at#{axis} = i % side#{axis}; i /= side#{axis};" },
                       "STRIDE at0 = i;"].join(" ")
        distance = ->(stride) { axes.map { |axis| "at#{axis} * #{stride}#{axis}" }.join(" + ") }
        <<~CL
          #define STRIDED
          static VALUE fetch(INDEX i, PARAMETERS) {
            #{coordinates}
            return #{evaluation { |_, index| "data#{index}[start#{index} + #{distance["stride#{index}_"]}]" }};
          }

          static VALUE4 fetch4(INDEX i, PARAMETERS) { return (VALUE4)(FETCH(i), FETCH(i + 1), FETCH(i + 2), FETCH(i + 3)); }

          static STRIDE target_place(INDEX i, PARAMETERS) { #{@fusion.target? ? "#{coordinates} return #{distance["target_stride"]};" : "return i;"} }
        CL
      end
    end
    private_constant :FusionSource
  end
end

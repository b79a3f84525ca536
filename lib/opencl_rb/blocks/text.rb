# frozen_string_literal: true

module OpenCL
  module Blocks
    # A block's source. +parts+ are its lines, as what comes before it, itself, and what comes after it.
    Text = Struct.new(:file, :line, :parts, :wrapping) do
      class << self
        def of_string(string, file)
          text = Check.string(string, "the source").scrub
          wrapping = case text.lstrip
                     when /\A(->|(proc|lambda)\s*(\{|do\b))/ then ["", ""]
                     when /\A(\{|do\b)/ then ["proc ", ""]
                     else ["proc do ", "\nend"]
                     end
          new(file, 1, ["", text, ""], wrapping)
        end

        # @raise [CompileError] unless it finds the very text that the block was made from
        def of_block(instructions, bytecode)
          kept = instructions.script_lines
          first = bytecode.location.first
          lines = kept || lines_of_file(instructions, first)
          # An eval may start at any line.
          starts = kept && !instructions.absolute_path ? lines.each_index : [first - 1]
          texts = starts.filter_map { |start| cut(instructions.path, lines, start, bytecode.location) }.uniq(&:whole)
          (texts.first if kept && texts.one?) || texts.find { |text| bytecode.from?(text.whole) } ||
            refuse("the file has changed since this block was loaded from it. Load it again.", instructions.path, first)
        end

        def refuse(message, file, line) = raise(Blocks.refusal(message, [file, line]), cause: nil)

        private

        def lines_of_file(instructions, line)
          File.binread(Aside.file_of(instructions) || "").delete_prefix("\xEF\xBB\xBF".b).lines
        rescue SystemCallError
          refuse("the source of this block cannot be found. Put it in a file, or pass it as a String, as in " \
                 "OpenCL.kernel(\"|x| x[global_id] = 0\").", instructions.path, line)
        end

        def cut(file, lines, start, (first, from, last, to))
          own = lines[start, last - first + 1]
          return unless own&.size == last - first + 1 && own.first.bytesize > from && own.last.bytesize >= to

          bytes = own.sum("".b, &:b)
          parts = [...from, from...(ending = bytes.size - own.last.bytesize + to), ending..].map do |range|
            bytes[range].force_encoding(Encoding::UTF_8).scrub
          end
          is_lambda = parts.first.match?(/->\s*\z/)
          return unless parts[1].end_with?("}", "end") && (is_lambda || parts[1].start_with?("{", "do", "->"))

          new(file.dup.force_encoding(Encoding::UTF_8).scrub, first, parts, [opening(parts[1], is_lambda), ""])
        end

        def opening(block, is_lambda)
          return "->" if is_lambda

          block.start_with?("->") ? "" : "proc "
        end
      end

      # As an expression.
      def whole = wrapping.join(parts[1])

      # That of the variable, the constant or the method that it is assigned to.
      def name = parts.first[/([[:alpha:]_][[:word:]]*)\W*(?:=|\{)\s*(?:::)?OpenCL\.(?:kernel|function)[^{]*\z/, 1]

      def parse(around) = Native::Blocks.parse(file, line, parts, wrapping, around)
    end
  end
end

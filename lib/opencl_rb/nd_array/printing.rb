# frozen_string_literal: true

module OpenCL
  class NDArray
    # Evaluates it, and shows its first values. Does not wait for a busy queue.
    def inspect
      heading = "#{self.class}(#{type})#{"(view)" unless whole?}#shape=[#{shape.join(",")}]"
      overrun = Native::Context.peek_at_overrun(context, 0.25) and return "#{heading} (#{overrun})"

      context.finish(timeout: 0.25)
      self.eval
      context.finish(timeout: 2)
      "#{heading}\n#{Arrays.rows_as_text(self)}"
    rescue TimeoutError
      "#{heading} (busy)"
    rescue Error, ArgumentError => e
      "#{heading} (#{e.message.lines.first.strip})"
    end
    alias to_s inspect

    private

    def whole?
      Arrays.is_whole(self)
    rescue Error
      true
    end
  end
end

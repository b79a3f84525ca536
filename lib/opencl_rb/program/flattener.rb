# frozen_string_literal: true

module OpenCL
  # Puts every included header in place, between +#line+ directives.
  #
  # One self-contained text is what keeps every cache fresh (NVIDIA's own ignores headers), lets a
  # dump travel, and spares the driver paths with spaces and headers in odd encodings.
  class Flattener
    DIRECTIVE = /\A\s*(?:#|%:)\s*(\w+)\s*(.*?)\s*\z/m
    LOGICAL_LINE = /(?:[^\n\\]++|\\\n?)*+\n/
    # Only the compiler can tell what these come to.
    UNPREDICTABLE = /\b(?:__has_include|__has_embed|__DATE__|__TIME__|__TIMESTAMP__)|\?\?=/
    # Headers without guards that include each other can double it at each level.
    MOST_INCLUSIONS = 20_000
    GAP = /(?:\s|\\\n)*/
    GUARD = /\A#{GAP}#\s*(?:ifndef\s+(\w+)|if\s+!\s*defined\s*\(?\s*(\w+)\s*\)?)#{GAP}#\s*define\s+(?:\1|\2)\b/

    # Each file's text, by the name that the log calls it.
    attr_reader :texts
    # Where the driver must look for what was left to it; nil if nothing was.
    attr_reader :open_folders

    def initialize(folders, headers)
      @folders = folders
      @headers = headers
      @texts = {}
      @output = +""
      @branches = []
      @open_files = []
      @guards = {}
      @definers = {}
      @inclusions = 0
      @places = {}
    end

    def add(name, text, folder, guard: nil)
      @texts[name] = text
      @open_files.push(name)
      copy(name, Comments.blank(text), folder, guard)
      @open_files.pop
      self
    end

    def result = @output

    private

    def copy(name, code, folder, guard)
      leave_to_driver(folder) if code.match?(UNPREDICTABLE)
      mark(1, name)
      return emit(code) unless code.include?("#") || code.include?("%:")

      number = 1
      has_included = false
      "#{code}\n".scan(LOGICAL_LINE) do |line|
        number += line.count("\n")
        word, rest = (line.gsub("\\\n", "").match(DIRECTIVE)&.captures if line.include?("#") || line.include?("%:"))
        is_replaced = follow(word, rest, name, folder, guard)
        guard = nil if word
        emit(line) unless is_replaced
        has_included ||= is_replaced
        # A #line within a skipped branch is skipped too, so each branch's end says it again.
        mark(number, name) if is_replaced || (has_included && word&.match?(/\A(el|endif)/))
      end
    end

    # @return [Boolean] whether the directive was replaced
    def follow(word, rest, name, folder, is_guard)
      case word
      when "include" then return include(rest, folder)
      when "pragma" then return rest == "once"
      when "if", "ifdef", "ifndef" then @branches.push(is_guard ? nil : Object.new)
      when "else", /\Aelif/ then @branches[-1] = Object.new unless @branches.empty?
      when "endif" then @branches.pop
      when "define" then (@definers[rest[/\w+/]] ||= {})[name] = true
      when "undef" then @guards.delete_if { |_, (macro, _)| macro == rest }
      when "include_next", "import", "embed" then leave_to_driver(folder)
      end
      false
    end

    def include(operand, folder)
      wanted = operand[/\A"([^"]+)"/, 1] || operand[/\A<([^>]+)>/, 1]
      beside = folder if operand.start_with?('"')
      name = wanted && (@places[[wanted, beside]] ||= locate(wanted, beside))
      return true if name && already_included?(name)
      return leave_to_driver(folder) if name.nil? || @open_files.count(name) > 1

      inline(name, @headers.key?(name) ? folder : File.dirname(name))
      true
    end

    def inline(name, folder)
      if (@inclusions += 1) > MOST_INCLUSIONS
        raise ArgumentError,
              "#{@open_files.first} includes headers more than #{MOST_INCLUSIONS} times; give them guards"
      end

      text = @headers[name] || @texts[name] || Text.read(name)
      code = Comments.blank(text)
      if code.match?(/^\s*#\s*pragma\s+once\b/)
        once = "OPENCL_RB_ONCE_#{Digest::SHA256.hexdigest(identity(name))[0, 16]}"
      end
      guard = guard_of(code, name)
      @guards[identity(name)] = [once || guard, @branches.compact] if once || guard
      emit("#ifndef #{once}\n#define #{once}\n") if once
      add(name, text, folder, guard:)
      emit("#endif\n") if once
    end

    def identity(name) = @headers.key?(name) ? name : File.realpath(name)

    # A guarded header adds nothing where it is sure to have been seen; skipping it keeps
    # headers that include each other from growing without bound.
    def already_included?(name)
      _, branches = @guards[identity(name)]
      branches && @branches.compact.first(branches.size) == branches
    end

    def guard_of(code, name)
      macro = code.match(GUARD)&.captures&.compact&.first
      return unless macro && @definers.fetch(macro, {}).except(name).empty? && code.match?(/#\s*endif(?:\s|\\\n)*\z/)

      depth = 0
      *inner, _last = code.scan(/^\s*#\s*(if|el|endif)/).flatten
      macro if inner.all? { |word| (depth += { "if" => 1, "el" => 0, "endif" => -1 }[word]) > (word == "el" ? 1 : 0) }
    end

    def locate(wanted, beside)
      return wanted if @headers.key?(wanted)

      [*beside, *@folders].product([wanted, wanted.tr("\\", "/")].uniq).each do |folder, relative|
        path = File.absolute_path?(relative) ? relative : File.join(folder, relative)
        return File.join(Source.absolute(File.realpath(File.dirname(path))), File.basename(path)) if File.file?(path)
      end
      nil
    end

    def leave_to_driver(folder)
      @open_folders = [*@open_folders, *folder, *@folders].uniq
      false
    end

    def mark(number, name)
      emit(%(#line #{number} "#{name.gsub(/["\\]/) { |character| "\\#{character}" }.tr("\n", "?")}"\n))
    end

    def emit(text) = Text.require_fit((@output << text).bytesize - 4096, "#{@open_files.first} with its headers")
  end
  private_constant :Flattener
end

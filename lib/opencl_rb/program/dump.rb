# frozen_string_literal: true

module OpenCL
  # A program as bytes that outlive the process and the driver. See docs/dump-format.md.
  module Dump
    TEXT = ->(value) { value.is_a?(String) && value.valid_encoding? && !value.include?("\0") }
    CODE = ->(value) { value.is_a?(String) && value.encoding == Encoding::UTF_8 && !value.include?("\0") }
    PARAMETER = { "name" => TEXT, "type_name" => TEXT, "address_space" => TEXT, "access" => TEXT,
                  "qualifiers" => [TEXT],
                  "resolved" => TEXT, "bytesize" => Integer }.freeze

    class << self
      def identity(device)
        { "platform" => device.platform.name, "platform_version" => device.platform.version, "device" => device.name,
          "device_version" => device.version, "driver_version" => device.driver_version }
      end

      def create(binaries, options, signatures, origin, text)
        devices = binaries.map { |device, binary| { "identity" => identity(device), "binary" => binary.b } }
        Envelope.seal({ "gem" => VERSION, "devices" => devices, "options" => options, "signatures" => signatures,
                        "recipe" => origin&.to_data, "text" => text })
      end

      def load(bytes, context, builder)
        data = read(Check.instance(bytes, String, "a dump"))
        origin = data["recipe"] && Recipe.from_data(data["recipe"])
        source = data["text"] && Source.new(Source::STRING, data["text"], nil, [])
        from_binaries(data, context, builder, origin, source) ||
          builder.program(origin || refuse_foreign(data, context), source)
      end

      private

      def read(bytes)
        Envelope.unseal(bytes).tap do |data|
          raise Envelope::Damaged, "it does not hold a program" unless program?(data)
        end
      rescue Envelope::Damaged => e
        raise InvalidBinaryError, "cannot open the dump: #{e.message}", cause: nil
      end

      def from_binaries(data, context, builder, origin, source)
        code = context.devices.map do |device|
          data["devices"].find { |entry| entry["identity"] == identity(device) }&.fetch("binary")
        end
        return if code.any? { |binary| binary.nil? || binary.empty? }

        builder.program(Recipe.new(kind: "binary", code:, options: data["options"]), source,
                        origin:, signatures: data["signatures"])
      rescue InvalidBinaryError
        raise unless origin
      end

      def refuse_foreign(data, context)
        name = ->(identity) { "#{identity["device"]} (driver #{identity["driver_version"]})" }
        raise InvalidBinaryError, "the dump holds no source, and its binaries are for " \
                                  "#{data["devices"].map { |entry| name[entry["identity"]] }.join(", ")}, not " \
                                  "#{context.devices.map { |device| name[identity(device)] }.join(", ")}; " \
                                  "dump it again here"
      end

      def program?(data)
        data.is_a?(Hash) && fits?(data["options"], [TEXT]) && signatures?(data["signatures"]) &&
          fits?(data["devices"], [method(:device?)]) &&
          (data["text"].nil? || fits?(data["text"], TEXT)) && (data["recipe"].nil? || recipe?(data["recipe"]))
      end

      def device?(entry) = entry.is_a?(Hash) && entry["binary"].is_a?(String) && texts?(entry["identity"])

      def texts?(hash) = hash.is_a?(Hash) && hash.values.all?(TEXT)

      def signatures?(data)
        data.is_a?(Hash) && fits?(data.fetch("layouts", []), [TEXT]) && data["kernels"].is_a?(Hash) &&
          data["kernels"].all? { |name, rows| fits?(name, TEXT) && fits?(rows, [PARAMETER]) }
      end

      def recipe?(data)
        shape = { "kind" => TEXT, "code" => String, "headers" => method(:headers?), "options" => [TEXT],
                  "parts" => [method(:recipe?)],
                  "constants" => [->(pair) { pair in [0..0xFFFF_FFFF, String] }],
                  "volatile" => ->(flag) { flag in true | false } }
        return false unless fits?(data, shape) && data["options"]

        case data["kind"]
        when "source", "object" then data["code"] && fits?(data["code"], CODE) && !data["parts"]
        when "built_in" then fits?(data["code"], TEXT) && !data["parts"]
        when "spirv" then data["code"] && data["constants"] && !data["parts"]
        when "link", "library" then data["parts"]&.any?
        end
      end

      # They are written to a folder, which none may leave.
      def headers?(files)
        is_within = ->(path) { !"/#{path}".split(%r{[/\\]}, -1).drop(1).intersect?(["", ".."]) }
        files.is_a?(Hash) && files.values.all?(CODE) && files.keys.all?(TEXT) && files.keys.all?(is_within)
      end

      # A Hash's shape names the keys that it may have.
      def fits?(value, shape)
        case shape
        when Array then value.is_a?(Array) && value.all? { |item| fits?(item, shape.first) }
        when Hash then value.is_a?(Hash) && value.all? { |key, item| shape.key?(key) && fits?(item, shape[key]) }
        else [value].all?(shape)
        end
      end
    end
  end
  private_constant :Dump
end

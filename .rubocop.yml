AllCops:
  TargetRubyVersion: 3.1
  NewCops: disable
  SuggestExtensions: false
  Exclude: ["target/**/*", "tmp/**/*", "pkg/**/*", "vendor/**/*"]

Layout/LineLength:
  Max: 120

Style/StringLiterals:
  EnforcedStyle: double_quotes

Style/StringLiteralsInInterpolation:
  EnforcedStyle: double_quotes

Style/FormatStringToken:
  Enabled: false

# OpenCL's own names, such as image2d_max_width and unorm_short_565.
Naming/VariableNumber:
  Enabled: false

# A class that spans files is described once.
Style/Documentation:
  Enabled: false

# Nearly every call takes queue:, after: and a few keywords more.
Metrics/ParameterLists:
  CountKeywordArgs: false
  Max: 7

Metrics/AbcSize:
  Max: 40

Metrics/CyclomaticComplexity:
  Max: 14

Metrics/PerceivedComplexity:
  Max: 14

Metrics/MethodLength:
  Max: 20

Metrics/ClassLength:
  Max: 150

Metrics/ModuleLength:
  Max: 150

Metrics/BlockLength:
  Max: 40
  Exclude: ["**/*_spec.rb"]

# RSpec's own idiom: expect { }.to change { }.
Lint/AmbiguousBlockAssociation:
  Exclude: ["**/*_spec.rb"]

Layout/FirstArrayElementIndentation:
  EnforcedStyle: consistent

Layout/FirstHashElementIndentation:
  EnforcedStyle: consistent

# Formulas and comparisons read best in their usual letters.
Naming/MethodParameterName:
  MinNameLength: 1

inherit_from: ../.rubocop.yml

# An expectation and its message read best on one line.
Layout/LineLength:
  Max: 140

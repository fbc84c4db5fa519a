# @package env
path: null         # CSV or TSV (gzipped or not), or Parquet
form: {_target_: bandits.tables.reading.FileFormat}
separator: null    # null: whichever of , ; tab | the header uses
decimal: null      # point or comma; null: whichever the numbers settle
encoding: utf-8-sig
header: true       # false names the columns 1, 2, ...
choice: {_target_: bandits.tables.columns.FeatureChoice}
features: null     # null: all other columns
ignore: null
categorical: null  # columns to read as text, whatever they hold
scaling: standard  # or unit_norm, none
ignore_case: null  # whether spellings such as Van and van, or 1 and 1.0, are one arm; null asks, if there are any

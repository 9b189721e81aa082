# These paths lead to directories named ~, $HOME and ${KEYS}, beside the file.
audit: ~/audit.jsonl
key_file: $HOME/lab.key
components:
  a: &keyed {kind: switch, vendor_key: "${KEYS}/vendor.pub"}
  b: *keyed

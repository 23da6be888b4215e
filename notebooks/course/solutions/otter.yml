# What the four masters share. See "Otter Assign" in otter-grader's manual.
init_cell: false
export_cell: false
tests:
  ok_format: false
generate:
  show_hidden: true

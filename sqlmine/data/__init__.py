"""From Arrow batches to the arrays that learners and forms work on."""

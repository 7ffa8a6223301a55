"""What is worked out from captures. Each module has one table, its refresh and its look-up."""

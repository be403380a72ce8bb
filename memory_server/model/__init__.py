"""What a memory is, and the rules for its text, metadata and dates. Nothing here touches a store."""

comment: Where the app lives

"""`moorings hook`: what editors run at each event. The user waits for it, so it imports little and never fails."""

"""The web app. Every page works without JavaScript, which only keeps it up to date."""

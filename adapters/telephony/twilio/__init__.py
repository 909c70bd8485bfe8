"""Twilio Programmable Voice, with Media Streams or ConversationRelay."""

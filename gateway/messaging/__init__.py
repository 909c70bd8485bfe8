"""Conversations by text message and chat app.

    messenger -> inbox -> mailbox -> correspondence -> Chat -> messenger

Any replica takes a message in. The one that holds the sender's mailbox holds the chat.
"""
